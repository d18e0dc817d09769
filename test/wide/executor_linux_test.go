package wide

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/mirror"
)

const everySecond = "* * * * * ?"

// BenchmarkRegister times from before New, LoadConfig or the first late Register
// until the leader has committed every job.
func BenchmarkRegister(b *testing.B) {
	for _, how := range []string{"code", "running", "file"} {
		for _, jobs := range []int{1000, 10_000} {
			b.Run(fmt.Sprint(how, "/", jobs), func(b *testing.B) {
				s, t := setup{Jobs: jobs, Shards: 10, Late: how == "running"}, timings{}
				if how == "file" {
					s = setup{File: writeConfig(b, s)}
				}
				for b.Loop() {
					withRig(b, func(r *rig) {
						e := r.start(s)
						r.await(func(now *mirror.Snapshot) bool { return len(now.Jobs) == jobs })
						t.add("registered", time.Since(receive(b, e.began)))
						t.add("cpu", e.usage().CPU)
					})
				}
				t.report(b, 50)
			})
		}
	}
}

func writeConfig(b *testing.B, s setup) (path string) {
	text := fmt.Appendf(nil, "app: %s\njobs:\n", app)
	for i := range s.Jobs {
		j := s.job(i)
		text = fmt.Appendf(text, "  %s:\n    cron: %q\n    shards: %d\n    param: %s\n    script: {shell: 'true'}\n", j.Name, j.Cron, j.Shards, j.Param)
	}
	path = filepath.Join(b.TempDir(), "shardcron.yaml")
	must(b, os.WriteFile(path, text, 0o600))
	return path
}

// BenchmarkIdle watches a leader and a follower with nothing due, for a lease's
// TTL per iteration. Their binary holds an etcd server too, which adds to their memory.
func BenchmarkIdle(b *testing.B) {
	withRig(b, func(r *rig) {
		leader := r.startApp(2, setup{Jobs: 1000, Shards: 10})
		r.usage()
		for b.Loop() {
			time.Sleep(10 * time.Second)
		}
		b.ReportMetric(0, "ns/op")
		for _, e := range r.executors {
			role, u := "follower", e.usage()
			if e == leader {
				role = "leader"
			}
			b.ReportMetric(100*u.CPU.Seconds()/b.Elapsed().Seconds(), role+"-%core")
			b.ReportMetric(float64(u.Resident)/1e6, role+"-MB")
		}
	})
}

// BenchmarkHandover stops the leader of three just before 10,000 jobs fire, which
// is the worst moment. It compares the latest start with that of undisturbed fires.
func BenchmarkHandover(b *testing.B) {
	const jobs, fires = 10_000, 3
	t, skipped := timings{}, 0
	for b.Loop() {
		withRig(b, func(r *rig) {
			leader := r.startApp(3, setup{Jobs: jobs, Shards: 1, Cron: everySecond})
			next := time.Now().Truncate(time.Second).Add(3*time.Second - 10*time.Millisecond)
			watch := func() usage {
				time.Sleep(time.Until(next))
				next = next.Add(fires * time.Second)
				return r.usage()
			}
			watch()
			t.add("steady-lag", watch().WorstLag)
			must(b, leader.Stop())
			after := watch()
			t.add("handover-lag", after.WorstLag)
			t.add("cpu", after.CPU)
			skipped += fires*jobs - after.Attempts
		})
	}
	t.report(b, 50)
	b.ReportMetric(float64(skipped)/float64(b.N), "skipped-fires")
}

// BenchmarkJoin starts a crowd beside one executor whose 1,000 jobs fire every
// second. It times until each newcomer owns shards, and the latest start meanwhile.
func BenchmarkJoin(b *testing.B) {
	const processes = 3
	for _, crowd := range []int{30, 300} {
		b.Run(fmt.Sprint(crowd), func(b *testing.B) {
			t, skipped := timings{}, int64(0)
			for b.Loop() {
				withRig(b, func(r *rig) {
					s := setup{Jobs: 1000, Shards: 10, Cron: everySecond}
					leader := r.startApp(1, s)
					time.Sleep(2 * time.Second) // a cold start holds the first fires back
					leader.usage()
					began := time.Now()
					for s.Instances = crowd / processes; len(r.executors) <= processes; {
						r.start(s)
					}
					r.await(func(now *mirror.Snapshot) bool { return owners(now) == crowd+1 })
					t.add("placed", time.Since(began))
					led := leader.usage()
					t.add("leader-cpu", led.CPU)
					time.Sleep(2 * time.Second) // the newcomers' first fires
					after := r.usage()
					t.add("lag", max(led.WorstLag, after.WorstLag))
					skipped += led.Skipped + after.Skipped
				})
			}
			t.report(b, 50)
			b.ReportMetric(float64(skipped)/float64(b.N), "skips")
		})
	}
}
