// Package sim runs one or two apps under faults, in virtual time, from a seed.
//
// What decides is the code that ships: the leader's machine, each instance's
// worker, the planner, and package store with all its keys and guarded
// transactions. What is simulated is etcd, the network, the clocks, the handlers,
// and the thin loops of the coordinator and the SDK that hold goroutines.
//
// Half the seeds have a workflow, a map or delayed tasks. Those end by stopping
// all jobs and letting a month pass, after which etcd must hold none of their data.
//
// Everything happens on one goroutine, in an order that follows from the seed, so
// a seed replays exactly. Package check then judges what the handlers did.
//
//	go test ./test/sim -run Seeds -seed 42        # one seed, with its trace
//	go test ./test/sim -run Seeds -seeds 100000   # many
package sim
