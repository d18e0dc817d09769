package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/shardcron/shardcron/test/gauge"
)

const (
	answerLimit = 200 * time.Millisecond
	changeLimit = 500 * time.Millisecond
)

type settings struct {
	apps, jobs, runs, samples int
	history                   string
}

func main() {
	var s settings
	flag.IntVar(&s.apps, "apps", 10, "number of apps")
	flag.IntVar(&s.jobs, "jobs", 1000, "jobs in each app")
	flag.IntVar(&s.runs, "runs", 1_000_000, "stored runs")
	flag.IntVar(&s.samples, "samples", 20, "how often to time each thing")
	flag.StringVar(&s.history, "history", "", "keep the history in this `file`, and fill it only if it is new")
	flag.Parse()
	if err := run(s); err != nil {
		fmt.Fprintln(os.Stderr, "consolebench:", err)
		os.Exit(1)
	}
}

func run(s settings) error {
	if min(s.apps, s.jobs, s.runs, s.samples) < 1 {
		return errors.New("make each number 1 or more")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return withWorld(ctx, s, func(ctx context.Context, w *world) error {
		probes, err := w.probes(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("%d jobs, %d stored runs, %d samples each\n%8s %8s\n", s.apps*s.jobs, s.runs, s.samples, "p50 ms", "p95 ms")
		slow := 0
		for _, p := range probes {
			took, err := p.measure(ctx, s.samples)
			if err != nil {
				return fmt.Errorf("%s: %w", p.name, err)
			}
			note := ""
			if gauge.Percentile(took, 95) > p.limit {
				slow, note = slow+1, fmt.Sprint("  OVER ", p.limit)
			}
			fmt.Printf("%8.1f %8.1f  %s%s\n", gauge.Percentile(took, 50).Seconds()*1000, gauge.Percentile(took, 95).Seconds()*1000, p.name, note)
		}
		if slow > 0 {
			return fmt.Errorf("%d of %d are over their limit", slow, len(probes))
		}
		return nil
	})
}

// probe is one thing to time.
type probe struct {
	name  string
	limit time.Duration
	do    func(context.Context) error
}

func (p probe) measure(ctx context.Context, samples int) (took []time.Duration, err error) {
	for range samples {
		began := time.Now()
		if err := p.do(ctx); err != nil {
			return nil, err
		}
		took = append(took, time.Since(began))
	}
	return took, nil
}
