//go:build unix

// Taskbench measures delayed tasks on three executor processes and one etcd
// process with fsync on, beside a cron job that fires ten times a second.
//
//	go run ./test/taskbench -tasks 200000 -pending 1000000
//
// It enqueues tasks for a paused job, runs them, and then does both at once. It
// then leaves tasks pending, and kills the leader. For each phase it prints the
// CPU time of all processes and the cron job's lag. The exit status is 1 if a
// task is lost, or starts early or twice.
//
// The module in the folder river measures River in the same way.
package main
