package sdk

import (
	"context"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/worker"
	"github.com/shardcron/shardcron/proto/storepb"
)

const tracerName = "github.com/shardcron/shardcron/sdk"

// startSpan returns the handler's context. The span is nil if nothing traces.
func (e *Executor) startSpan(a *worker.Attempt, runID string) (context.Context, trace.Span) {
	if e.tracer == nil {
		return a.Context(), nil
	}
	ctx, span := e.tracer.Start(a.Context(), e.config.App+"/"+a.Job, trace.WithSpanKind(trace.SpanKindConsumer), trace.WithAttributes(
		attribute.String("shardcron.job", a.Job),
		attribute.String("shardcron.run_id", runID),
		attribute.String("shardcron.shard", lanes.Name(a.Shard)),
		attribute.Int("shardcron.shards", int(a.Total)),
		attribute.Int("shardcron.attempt", a.Number()),
		attribute.String("shardcron.instance", e.config.Name),
	))
	if task := a.Task(); task != nil {
		span.SetAttributes(attribute.String("shardcron.task", task.Key))
	}
	if p := a.Parent; p != nil {
		span.SetAttributes(attribute.String("shardcron.workflow", p.App+"/"+p.Workflow), attribute.String("shardcron.step", p.Step))
	}
	return ctx, span
}

func endSpan(span trace.Span, result *storepb.Result) {
	if span == nil {
		return
	}
	span.SetAttributes(attribute.String("shardcron.outcome", result.Ending.Word()))
	if result.Error != "" {
		span.SetStatus(codes.Error, result.Error)
	}
	span.End()
}
