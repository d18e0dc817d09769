package sdk

import "context"

// Handler does the work of a job, one shard at a time. Shards run concurrently.
//
// A handler must be idempotent: a shard that finished just before its instance
// died runs again. It must return soon after ctx ends, because its shard is then
// about to go to another instance. A panic fails the attempt.
type Handler interface {
	// Run makes one attempt at a shard. An error fails the attempt.
	Run(ctx context.Context, s Shard) error
}

// Simple is a [Handler] that is one function.
type Simple func(ctx context.Context, s Shard) error

// Run calls f.
func (f Simple) Run(ctx context.Context, s Shard) error { return f(ctx, s) }

// Middleware wraps the handlers of all jobs; see [Config].
type Middleware func(next Handler) Handler
