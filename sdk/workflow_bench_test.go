package sdk_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sdk/sdktest"
)

func stepName(i int) string { return fmt.Sprint("step-", i) }

func chainOfSteps(n int, job func(i int) string) steps {
	graph := steps{stepName(0): {Job: job(0)}}
	for i := 1; i < n; i++ {
		graph[stepName(i)] = stepAfter(job(i), stepName(i-1))
	}
	return graph
}

// fanOfSteps has all but the first and the last side by side.
func fanOfSteps(n int, job func(i int) string) steps {
	graph, last := steps{stepName(0): {Job: job(0)}}, sdk.Step{Job: job(n - 1)}
	for i := 1; i < n-1; i++ {
		graph[stepName(i)] = stepAfter(job(i), stepName(0))
		last.After = append(last.After, stepName(i))
	}
	graph[stepName(n-1)] = last
	return graph
}

// startWorkflow declares a graph on three executors, and returns a function that runs it once.
func startWorkflow(b *testing.B, graph steps, h sdk.Handler) (run func()) {
	b.Helper()
	client := sdktest.Start(b, 3, nil, func(_ int, cfg *sdk.Config) {
		cfg.Workflows, cfg.Handlers = []sdk.Workflow{{Name: "w", Steps: graph}}, map[string]sdk.Handler{}
		for _, step := range graph {
			if cfg.Handlers[step.Job] == nil {
				cfg.Jobs, cfg.Handlers[step.Job] = append(cfg.Jobs, sdk.Job{Name: step.Job}), h
			}
		}
	}).Client()
	return func() {
		id, err := client.Trigger(b.Context(), "w", sdk.TriggerOptions{})
		if err != nil {
			b.Fatal(err)
		}
		if result, err := client.Wait(b.Context(), id); err != nil || result.Succeeded != len(graph) {
			b.Fatalf("got %+v, %v", result, err)
		}
	}
}

// BenchmarkWorkflowStepToStep measures from one handler's return to the next one's call.
func BenchmarkWorkflowStepToStep(b *testing.B) {
	var mu sync.Mutex
	var ended time.Time
	var gaps []time.Duration
	run := startWorkflow(b, chainOfSteps(51, stepName), sdk.Simple(func(_ context.Context, s sdk.Shard) error {
		mu.Lock()
		defer mu.Unlock()
		if len(s.Step.After) > 0 {
			gaps = append(gaps, time.Since(ended))
		}
		ended = time.Now()
		return nil
	}))
	for b.Loop() {
		run()
	}
	slices.Sort(gaps)
	b.ReportMetric(gaps[len(gaps)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(gaps[len(gaps)*99/100].Seconds()*1000, "p99-ms")
}

func BenchmarkWorkflowOfAThousandSteps(b *testing.B) {
	for _, c := range []struct {
		name  string
		graph steps
	}{
		{"chain", chainOfSteps(1000, stepName)},
		{"wide", fanOfSteps(1000, stepName)},
		{"wide-on-one-job", fanOfSteps(1000, func(int) string { return "work" })},
	} {
		b.Run(c.name, func(b *testing.B) {
			run := startWorkflow(b, c.graph, idle)
			for b.Loop() {
				run()
			}
		})
	}
}
