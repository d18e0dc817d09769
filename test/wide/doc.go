// Package wide times what a steady load does not: registering jobs, an idle
// executor, triggers, a change of leader, a crowd of instances, and each call of
// the client at several sizes of app. It holds benchmarks only, for Linux:
//
//	go test ./test/wide -run '^$' -bench Register -benchtime 3x
//
// etcd, with fsync on, and the executors are processes of their own.
package wide
