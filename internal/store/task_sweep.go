package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/shardcron/shardcron/proto/storepb"
)

// How long tasks are remembered.
const (
	keepEnded  = 24 * time.Hour
	keepFailed = 30 * 24 * time.Hour
	// maxEnded bounds an app's ended tasks, at some 200 bytes of etcd each.
	maxEnded = 1_000_000
)

const (
	// SweepInterval is how often to call [Sweeper.Sweep].
	SweepInterval = 10 * time.Second
	// sweepBundles and purgeKeys keep one transaction from holding etcd up.
	sweepBundles = 16
	purgeKeys    = 4000
	// settleTime is how long a write may take to land and still be counted. One that
	// takes longer, or comes from a slow clock, is counted after recountAfter.
	settleTime   = 2 * time.Second
	recountAfter = time.Hour
)

// Sweeper deletes the tasks that need no longer be remembered. Every delete
// compares what it has read, so several sweepers do no harm.
type Sweeper struct {
	app      *App
	maxEnded int
	jobs     map[string]*sweptJob
	began    time.Time
}

// sweptJob is how far a sweeper has come with one job.
type sweptJob struct {
	queue
	born          int64 // the revision that made its bell
	ended, failed cursor
	// count is how many ended tasks lie before counted.
	counted cursor
	count   int
}

// NewSweeper returns a sweeper of the app's tasks.
func (a *App) NewSweeper() *Sweeper { return &Sweeper{app: a, maxEnded: maxEnded} }

// Sweep deletes the tasks of retired jobs, and those that ended long ago. While
// the app has too many ended ones, the job with the most loses its oldest.
func (s *Sweeper) Sweep(ctx context.Context, now time.Time) error {
	if s.jobs == nil || now.Sub(s.began) > recountAfter {
		s.jobs, s.began = map[string]*sweptJob{}, now
	}
	if err := s.findJobs(ctx); err != nil {
		return err
	}
	jobs, total := make([]*sweptJob, 0, len(s.jobs)), 0
	for _, name := range slices.Sorted(maps.Keys(s.jobs)) {
		j := s.jobs[name]
		if err := j.sweep(ctx, now); err != nil {
			return err
		}
		jobs, total = append(jobs, j), total+j.count
	}
	for total > s.maxEnded {
		j := slices.MaxFunc(jobs, func(a, b *sweptJob) int { return a.count - b.count })
		before := j.count
		if j.ended.from >= j.counted.from {
			j.count = 0 // another sweeper has been here
		} else if err := j.forget(ctx, endedLine, &j.ended, j.counted.from); err != nil {
			return err
		}
		total -= before - j.count
	}
	return nil
}

// findJobs learns which jobs have tasks, and purges those that were retired.
func (s *Sweeper) findJobs(ctx context.Context) error {
	a := s.app
	kvs, _, err := a.listNow(ctx, span{a.key(purgeDir), under(a.key(bellDir)).to})
	if err != nil {
		return err
	}
	jobs := map[string]*sweptJob{}
	for _, kv := range kvs {
		if job, ok := strings.CutPrefix(string(kv.Key), a.key(bellDir)); ok {
			if jobs[job] = s.jobs[job]; jobs[job] == nil || jobs[job].born != kv.CreateRevision {
				jobs[job] = &sweptJob{queue: queue{a, job}, born: kv.CreateRevision}
			}
		} else if err := (queue{a, strings.TrimPrefix(job, a.key(purgeDir))}).purge(ctx, kv.ModRevision); err != nil {
			return err
		}
	}
	s.jobs = jobs
	return nil
}

// sweep counts what has newly ended, and forgets what is old.
func (j *sweptJob) sweep(ctx context.Context, now time.Time) error {
	for until := positionAt(now.Add(-settleTime)); j.counted.from < until; {
		p, err := j.peek(ctx, endedLine, &j.counted, until, 2*crowd)
		if err != nil {
			return err
		}
		j.counted.from = p.next
		for _, b := range p.bundles {
			j.count, j.counted.from = j.count+len(b.tasks), max(p.next, b.position+1)
		}
	}
	// Whole minutes, so that most sweeps have nothing to read.
	now = now.Truncate(time.Minute)
	for until := positionAt(now.Add(-keepEnded)); j.ended.from < until; {
		if err := j.forget(ctx, endedLine, &j.ended, until); err != nil {
			return err
		}
	}
	for until := positionAt(now.Add(-keepFailed)); j.failed.from < until; {
		if err := j.forget(ctx, failedLine, &j.failed, until); err != nil {
			return err
		}
	}
	return nil
}

// forget deletes the first few bundles of a line, and their tasks' pointers.
func (j *sweptJob) forget(ctx context.Context, line storepb.Line, c *cursor, until position) error {
	p, err := j.peek(ctx, line, c, until, sweepBundles)
	if err != nil || len(p.bundles) == 0 {
		return err
	}
	var intact []clientv3.Cmp
	var deletes []clientv3.Op
	for _, b := range p.bundles {
		if len(b.tasks) == 0 {
			continue // it is damaged, and stays to be looked at
		}
		intact, deletes = append(intact, unchanged(j.bundleKey(b), b.revision)), append(deletes, clientv3.OpDelete(j.bundleKey(b)))
		for _, t := range b.tasks {
			deletes = append(deletes, clientv3.OpDelete(j.pointerKey(t.Key)))
		}
	}
	resp, err := j.transact(ctx, "forget old tasks of job "+j.job, intact, nest(deletes), nil)
	if err != nil || !resp.Succeeded {
		return err
	}
	if c.from = p.next; line == endedLine {
		j.count -= len(deletes) - len(intact)
	}
	return nil
}

// purge deletes all of a retired job's tasks, and then the mark that was written
// at a revision. Until that is gone, no task of the job is added or changed.
func (q queue) purge(ctx context.Context, marked int64) error {
	what, still := "delete the tasks of retired job "+q.job, []clientv3.Cmp{unchanged(q.purgeKey(), marked)}
	for _, dir := range []string{q.lineDir(waitingLine), q.lineDir(failedLine), q.lineDir(endedLine), q.pointerKey("")} {
		for rest := under(dir); rest.from < rest.to; {
			get := clientv3.OpGet(rest.from, clientv3.WithRange(rest.to), clientv3.WithLimit(purgeKeys), clientv3.WithKeysOnly())
			resp, err := q.transact(ctx, what, nil, []clientv3.Op{get}, nil)
			if err != nil {
				return err
			}
			to := rest.to
			if found := resp.Responses[0].GetResponseRange(); found.GetMore() {
				to = string(found.Kvs[len(found.Kvs)-1].Key)
			}
			resp, err = q.transact(ctx, what, still, []clientv3.Op{clientv3.OpDelete(rest.from, clientv3.WithRange(to))}, nil)
			if err != nil || !resp.Succeeded {
				return err
			}
			rest.from = to
		}
	}
	_, err := q.transact(ctx, what, still, []clientv3.Op{clientv3.OpDelete(q.purgeKey())}, nil)
	return err
}
