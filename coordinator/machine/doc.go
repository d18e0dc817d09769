// Package machine is the leader's decisions, as a pure state machine: events
// and the time go in, and a batch of writes and the next wake-up time come out.
// It has no clock, goroutine or etcd call, and the same input gives the same
// output.
//
// A step first takes in the events, in order (members.go, reports.go). It then
// tends each job that they touched or whose time has come (job.go):
//
//	declare.go   which declaration wins, and what the operator lays over it
//	reshard.go   which instance owns each shard
//	fire.go      a due fire becomes a queued run, or is recorded as skipped
//	window.go    a continuous job keeps one run going
//	requests.go  callers trigger and kill runs
//	overlap.go   what it does where earlier runs are still busy
//	runs.go      a queued run opens, and ends once all its shards have
//	lanes.go     within a chunk of 64 shards, which work may go next
//	dispatch.go  work goes into an instance's inbox
//	broadcast.go the same, where a lane is an instance
//	listeners.go the calls before and after a run, which are work too
//	shape.go     jobs whose shards are not those of a layout:
//	  maps.go      a split makes them, and a reduce follows
//	  tasks.go     they are delayed tasks
//	  room.go      both kinds go wherever there is room
//	  workflow.go  they are steps, each a run of another job
//	  steps.go     such a run answers its workflow
//	  kept.go      a failed workflow can be resumed
//	parcels.go   payloads and results are stored, and deleted
//	retry.go     what becomes of work whose attempt failed
//	checkpoints.go what an attempt leaves for the next
//	cancel.go    work is ended for good
//	orphans.go   what becomes of work whose attempt ended unfinished
//
// A step stops when its batch is full. That is safe at any point, because each
// piece of work is derived from the stored state and from nothing else: a
// machine that is restored from what was committed finds what is left to do.
//
// The machine takes each batch as committed. If one is not, or may not be, the
// machine must be thrown away and a new one restored.
package machine
