//go:build unix

package e2e

import (
	"testing"
	"time"

	"github.com/shardcron/shardcron/test/check"
	"github.com/shardcron/shardcron/test/cluster"
)

// settle is the job of most tests. Its policies are the defaults.
const settle = `{settle: {every: 1s, shards: 12, param: 50ms}}`

func TestMain(m *testing.M) {
	cluster.RunChild()
	mapRole.RunIfChosen()
	stepRole.RunIfChosen()
	taskRole.RunIfChosen()
	m.Run()
}

func newCluster(t *testing.T, jobs string) *cluster.Cluster {
	t.Helper()
	return cluster.StartEtcd(t, 1).NewCluster(jobs)
}

// awaitEvenRun waits for the next fire of job, which the live executors must
// share equally, and returns its attempts.
func awaitEvenRun(t *testing.T, c *cluster.Cluster, job string) check.Record {
	t.Helper()
	// The leader learns of a change a moment after the executor that made it.
	const hearsay = 250 * time.Millisecond
	run := c.AwaitRun(job, time.Now().Add(hearsay))
	for _, e := range c.Live() {
		if got, want := len(run.On(e.Name)), run[0].Total/len(c.Live()); got != want {
			t.Fatalf("%s ran %d shards, want %d:%v", e.Name, got, want, run)
		}
	}
	return run
}

// awaitRestarts waits until each orphan has started again, and returns those attempts.
func awaitRestarts(c *cluster.Cluster, orphans check.Record) check.Record {
	var restarts check.Record
	c.Await("the orphans restart", func(r check.Record) bool {
		restarts = nil
		for _, orphan := range orphans {
			again := r.Job(orphan.Job).Fire(orphan.Fire).Shard(orphan.Shard).Restarts()
			if len(again) == 0 {
				return false
			}
			restarts = append(restarts, again[0])
		}
		return true
	})
	return restarts
}

// wantOnce checks that, up to now, every shard of every fire of job ran once.
func wantOnce(t *testing.T, c *cluster.Cluster, job string, interval time.Duration) {
	t.Helper()
	last := c.AwaitRun(job, time.Now())[0].Fire
	if err := c.Record().Job(job).CheckOnce(interval, last); err != nil {
		t.Error(err)
	}
}
