package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// plan is what a seed has chosen to try. Each seed leaves out some kinds of
// fault, so that the others get far enough to matter.
type plan struct {
	instances int
	ttl       time.Duration
	length    time.Duration // of the faults
	pace      time.Duration // the most between two
	// The odds that a call times out, a message is late, a handler fails, and a
	// leader crashes after a commit.
	timeouts, delays, failures, crashes float64
	slowest                             time.Duration // of handlers
	skew                                time.Duration
	faults                              []func(*world)

	jobs []plannedJob // no two have one name, whatever their apps
	// shaped says that there is a workflow, a map or a job of tasks, and bulky that
	// some payloads and results are as large as may be.
	shaped, bulky bool
	widest        int  // how many subtasks the largest splits make
	desertion     bool // the second app is gone for longer than a kill waits
}

type plannedJob struct {
	job.Spec
	app       *app
	listeners uint64
}

func (w *world) makePlan() error {
	w.plan = plan{
		instances: pick(w, 1, 2, 2, 3, 3, 3, 4, 5), ttl: pick(w, 2*time.Second, 3*time.Second),
		length: w.skewed(5*time.Second, 20*time.Second), pace: pick(w, time.Second, 3*time.Second),
		timeouts: pick(w, 0, 0.02, 0.15), delays: pick(w, 0, 0.02, 0.1), failures: pick(w, 0, 0.1, 0.5), crashes: pick(w, 0, 0, 0.02),
		slowest: pick(w, 50*time.Millisecond, 2*time.Second, 8*time.Second), skew: pick(w, 0, 0, 3*time.Second),
		shaped: w.chance(0.5),
	}
	p, first := &w.plan, w.addApp("billing")
	for _, fault := range allFaults {
		if w.chance(0.6) {
			p.faults = append(p.faults, fault)
		}
	}
	plain := pick(w, 1, 1, 2, 3)
	if p.shaped {
		plain = pick(w, 0, 0, 1)
	}
	for i := range plain {
		p.jobs = append(p.jobs, w.makeJob(first, fmt.Sprint("job", i), true))
	}
	if p.shaped {
		w.planShapes()
	} else if j := &p.jobs[0]; j.Every > 0 && j.Mode == "" && w.chance(0.008) { // enough to split batches
		p.instances, p.length = pick(w, 30, 30, 30, 100, 500), 5*time.Second
		j.Shards, j.Every, j.Param = 600, 3*time.Second, strings.Repeat("p", 2000)
	}
	return w.makeReleases()
}

func (w *world) planShapes() {
	p := &w.plan
	p.slowest, p.crashes = pick(w, 50*time.Millisecond, 300*time.Millisecond, 2*time.Second), pick(w, 0, 0.02, 0.1)
	p.bulky, p.widest = w.chance(0.1), pick(w, 5, 5, 9, 70)
	if p.bulky {
		p.widest = 9
	}
	kinds := pick(w, "w", "w", "w", "m", "m", "t", "t", "wmt")
	if strings.Contains(kinds, "t") {
		p.jobs = append(p.jobs, w.makeTaskJob())
	}
	if strings.Contains(kinds, "m") {
		j := w.makeMap(w.apps[0], "count")
		if p.widest > 20 { // or it could not keep up
			j.Every, j.FixedDelay = 3*time.Second, 0
		}
		p.jobs = append(p.jobs, j)
	}
	if strings.Contains(kinds, "w") {
		p.jobs = append(p.jobs, w.makeWorkflow(p.jobs)...)
		if p.desertion = len(w.apps) > 1 && w.chance(0.05); p.desertion {
			p.length, p.pace = 45*time.Second, 3*time.Second
		}
	}
}

func (w *world) makeReleases() error {
	listeners, releases := pick[uint64](w, 0, 0, 0, lanes.BeforeRun|lanes.AfterRun), pick(w, 1, 2, 3)
	for _, a := range w.apps {
		for release := range releases {
			var declarations []*storepb.Declaration
			for i, j := range w.plan.jobsOf(a) {
				if !j.IsWorkflow() && j.Mode != job.ModeTasks {
					j.listeners |= listeners
				}
				if release > 0 && j.cuttable() {
					j.Shards = 1 + w.rand.IntN(j.Shards+3)
				}
				if release < 2 || i > 0 {
					declarations = append(declarations, &storepb.Declaration{Name: j.Name, Spec: j.Encode(), Listeners: j.listeners})
				}
			}
			catalog, err := store.EncodeCatalog(declarations)
			if err != nil {
				return err
			}
			a.releases = append(a.releases, catalog)
		}
	}
	return nil
}

// makeJob returns a sharded job with a schedule, or now and then an odd one.
func (w *world) makeJob(a *app, name string, odd bool) plannedJob {
	j := plannedJob{app: a, Spec: job.Spec{
		Name: name, Every: pick(w, 700*time.Millisecond, 2*time.Second, 3*time.Second), Shards: pick(w, 1, 1, 2, 3, 3, 4, 6, 9),
		Overlap: pick(w, job.OverlapCoalesce, job.OverlapCoalesce, job.OverlapSkip, job.OverlapQueue, job.OverlapReplace, job.OverlapAllow),
		Misfire: pick(w, job.MisfireOnce, job.MisfireAll, job.MisfireSkip), MisfireThreshold: 2 * time.Second,
		QueueLimit: 3, MisfireLimit: 3, Failover: new(w.chance(0.8)), MaxShardsPerInstance: pick(w, 0, 0, 0, 1),
	}}
	if w.chance(0.3) {
		j.Retry = job.Retry{Attempts: 3, Backoff: 300 * time.Millisecond}
	}
	switch n := w.rand.IntN(40); {
	case n < 3:
		j.Every, j.FixedDelay = 0, time.Second
	case !odd:
	case n < 7:
		j.broadcast()
	case n < 10:
		j.Spec = job.Spec{Name: name, AlwaysOn: true, Shards: j.Shards}
	case n < 11:
		j.Shards = 70
	}
	return j
}

func (j *plannedJob) broadcast() {
	j.Mode, j.Shards, j.Failover, j.MaxShardsPerInstance = job.ModeBroadcast, 0, nil, 0
}

// cuttable reports whether the job's number of shards can be set.
func (j *plannedJob) cuttable() bool { return j.Mode == "" && !j.IsWorkflow() }

func (p *plan) job(name string) plannedJob {
	return p.jobs[slices.IndexFunc(p.jobs, func(j plannedJob) bool { return j.Name == name })]
}

func (p *plan) jobsOf(a *app) []plannedJob {
	return slices.DeleteFunc(slices.Clone(p.jobs), func(j plannedJob) bool { return j.app != a })
}
