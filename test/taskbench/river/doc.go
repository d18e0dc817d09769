// River measures the job queue River as taskbench measures shardcron: three
// worker processes, one PostgreSQL with fsync on, and handlers that only count.
// It is a module of its own, so that shardcron does not depend on River.
//
//	.ci/with-postgres go run -C test/taskbench/river . -tasks 200000
//
// It enqueues tasks on a paused queue, runs them, does both at once, and then
// enqueues tasks that are due in an hour. The exit status is 1 if a task is lost
// or starts twice.
//
// River gets its fastest settings: batches go in with COPY, the table is
// analyzed before the tasks run, and each process has 2,000 workers and a fetch
// cooldown of 2 ms. Unlike shardcron, it then does not refuse a repeated key;
// -unique makes it do so.
package main
