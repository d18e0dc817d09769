package machine

import (
	"cmp"
	"log/slog"
	"slices"

	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// maxTriggeredRuns is how far a job's quick lanes may run ahead of its slow ones
// through a row of triggers.
const maxTriggeredRuns = 32

func isTriggered(r *storepb.Run) bool { return !isScheduled(r) }

// takeRequest acts on a request, or puts it in line, and reports whether all of
// that fitted in the batch. A request is deleted by the transaction that
// finishes acting on it.
func (m *Machine) takeRequest(e store.RequestFiled) (done bool) {
	m.regroup() // the job may have been declared only just now
	j := m.jobs[e.Job]
	switch action := e.Request.GetAction().(type) {
	case *storepb.Request_Trigger:
		line := m.triggers[e.Job]
		i, _ := slices.BinarySearchFunc(line, e, store.RequestFiled.Compare)
		m.triggers[e.Job] = slices.Insert(line, i, e)
	case *storepb.Request_Kill:
		if j == nil || j.damaged {
			m.withdrawStep(e.Job, action.Kill)
		} else if !m.kill(j, action.Kill) {
			return false
		}
		m.handled(e)
	case *storepb.Request_StepEnded:
		m.stepEnded(e.Job, action.StepEnded)
		m.handled(e)
	case *storepb.Request_Tasks:
		if j != nil {
			j.claims = append(j.claims, e)
		}
	case *storepb.Request_Delete:
		if j != nil && !m.delete(j) {
			return false
		}
		m.handled(e)
	default:
		// It stays for a leader that can read it.
		m.notify(slog.LevelWarn, "a request is damaged, or from a newer release", e.Job, e.Name)
	}
	if j = m.jobs[e.Job]; j != nil {
		m.enqueue(j)
	}
	return true
}

func (m *Machine) handled(e store.RequestFiled) {
	m.out.handled = append(m.out.handled, e)
	m.out.bytes += keyBytes + len(e.Job) + len(e.Name)
}

// takeTrigger makes the job's next trigger a queued run, and reports whether it
// did. Until one has opened the rest stay requests, which keeps progress small.
func (m *Machine) takeTrigger(j *jobState) bool {
	if len(m.triggers[j.name]) == 0 || j.countRuns(isTriggered) >= maxTriggeredRuns ||
		j.countRuns(func(r *storepb.Run) bool { return r.Queued() && isTriggered(r) }) > 0 {
		return false
	}
	m.queueTrigger(j, 0)
	if j.progress.Paused {
		j.touchAll() // parked work may be in its way
	}
	return true
}

// leaveLine takes a job's i-th trigger out of line, and has its request deleted.
func (m *Machine) leaveLine(job string, i int) store.RequestFiled {
	line := m.triggers[job]
	e := line[i]
	if m.triggers[job] = slices.Delete(line, i, i+1); len(line) == 1 {
		delete(m.triggers, job)
	}
	m.handled(e)
	return e
}

func (m *Machine) queueTrigger(j *jobState, i int) *storepb.Run {
	e := m.leaveLine(j.name, i)
	t := e.Request.GetTrigger()
	run := &storepb.Run{
		Source: storepb.Source_SOURCE_REQUEST, Name: e.Name, Alias: t.Alias, FireTime: t.FireTime,
		OwnParam: t.Param != nil, Param: m.keepParam(j, t.GetParam()), Parent: t.Parent, Lineage: t.Resumes,
	}
	if len(t.Only) > 0 {
		run.Only, run.OnlyOf = t.Only, t.Total
	}
	m.queueRun(j, run)
	return run
}

// kill cancels the runs or the shard that k names, and reports whether all of
// that fitted in the batch.
func (m *Machine) kill(j *jobState, k *storepb.Kill) (done bool) {
	defer m.saveProgress(j)
	named := func(name string) bool { return k.Run == "" || k.Run == name }
	apply := func(run *storepb.Run) {
		if k.Shard == nil {
			m.killRun(j, run, cmp.Or(k.Reason, "killed"))
		} else {
			run.KilledShards, run.ShardKilled, j.changed = withLane(run.KilledShards, *k.Shard), k.Reason, true
			j.touchAll()
		}
	}
	// A waiting trigger is not a run yet. To make it one for a single shard
	// would let it jump the line.
	for k.Shard == nil {
		i := slices.IndexFunc(m.triggers[j.name], func(e store.RequestFiled) bool { return named(e.Name) })
		if i < 0 {
			break
		}
		if m.full() {
			return false
		}
		apply(m.queueTrigger(j, i))
	}
	for _, run := range slices.Clone(j.progress.Runs) {
		if !named(run.Label()) {
			continue
		}
		if run.Queued() && k.Shard == nil && m.full() {
			return false
		}
		apply(run)
	}
	return true
}

// delete has a job retired now, unless it is declared. A damaged job starts
// afresh. It reports whether all of that fitted in the batch.
func (m *Machine) delete(j *jobState) (done bool) {
	if !j.damaged {
		if len(j.offers) == 0 {
			j.declared.AbsentSince = m.now - retireAfter
			m.ledger.Put(j.key(storepb.Kind_KIND_DECLARED), j.declared)
		}
		return true
	}
	for key := range m.ledger.Entries() {
		if key.Job != j.name {
			continue
		}
		if m.full() {
			return false
		}
		if task := j.tasks[key]; task != nil { // one that left no trace would count as succeeded
			task.Error = reasonDamaged
			m.letGo(j, &storepb.Work{Run: key.Run}, int(key.Index), store.FateFailed, m.now)
		} else {
			m.ledger.Delete(key)
		}
	}
	m.ledger.Delete(j.key(storepb.Kind_KIND_HELD)) // which may not be stored yet
	m.dropShelf(store.JobShelf(m.app, j.name))
	m.forget(j)
	m.addJob(j.name, &ledger.Job{}).claims = j.claims
	m.rosterChanged, m.catalogsChanged = true, true
	return true
}
