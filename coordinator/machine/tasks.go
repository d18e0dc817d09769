package machine

import (
	"cmp"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Delayed tasks wait in etcd, outside the machine. The leader's loop claims those
// that are due and have room, which then become shards of the job's newest run.

// A run takes in tasks for this long, and up to this many.
const (
	taskRunAge  = 10 * second
	taskRunSize = 1 << 14
)

const (
	reasonTriedAgain = "it failed, and is back in the queue for another attempt"
	reasonHandedBack = "no instance could start it, so it is back in the queue"
	reasonDamaged    = "its job's stored state was damaged, so it is not known whether it ran"
)

// TaskRoom returns how many due tasks of a job could be dispatched at once.
func (m *Machine) TaskRoom(job string) int {
	j := m.jobs[job]
	if j == nil || j.layout.Shape != tasksShape || j.recut || j.retiring || j.progress.Paused || !j.runnable() {
		return 0
	}
	behind := len(m.events)+len(j.claims)+len(j.starved) > 0 || j.ready || j.firstQueued() != nil
	if behind || len(j.progress.Runs) >= maxOpenRuns {
		return 0
	}
	_, _, room := m.room(j)
	return room
}

func (j *jobState) hasClaim() bool { return len(j.claims) > 0 && j.layout.Shape == tasksShape }

func (j *jobState) taskKey(run uint64, shard int) ledger.Key {
	return ledger.Key{Kind: storepb.Kind_KIND_TASK, Job: j.name, Index: uint64(shard), Run: run}
}

// task returns the delayed task that a shard stands for, or nil.
func (j *jobState) task(w *storepb.Work, shard int) *storepb.Task {
	return j.tasks[j.taskKey(w.Run, shard)]
}

// takeClaim makes shards of one claim's tasks, and reports whether there was one.
func (m *Machine) takeClaim(j *jobState) bool {
	if !j.hasClaim() || j.firstQueued() != nil {
		return false
	}
	claim := j.claims[0]
	j.claims[0], j.claims = store.RequestFiled{}, j.claims[1:]
	m.handled(claim)
	tasks := claim.Request.GetTasks().GetTasks()
	if len(tasks) == 0 {
		return true
	}
	run := m.runWithRoom(j, len(tasks))
	first := int(run.Total)
	run.Total += uint32(len(tasks))
	run.Chunks, j.changed = uint32(lanes.Chunks(int(run.Total))), true
	j.growTo(int(run.Total))
	for i, task := range tasks {
		put(&j.tasks, j.taskKey(run.Id, first+i), task)
		m.ledger.Put(j.taskKey(run.Id, first+i), task)
	}
	for _, c := range j.chunks[first/lanes.Width : run.Chunks] {
		// Tasks are independent, so none waits for a lane.
		set := lanes.All(c.index, int(run.Total)) &^ lanes.All(c.index, first)
		c.Work, c.changed = append(c.Work, &storepb.Work{Run: run.Id, Lanes: set, Stage: resuming}), true
		m.saveChunk(j, c)
		j.touch(c)
	}
	return true
}

// runWithRoom returns the open run that n more tasks are to join.
func (m *Machine) runWithRoom(j *jobState, n int) *storepb.Run {
	if runs := j.progress.Runs; len(runs) > 0 {
		if run := runs[len(runs)-1]; run.Killed == "" && int(run.Total)+n <= taskRunSize && m.now-run.OpenedAt < taskRunAge {
			return run
		}
	}
	run := &storepb.Run{Source: storepb.Source_SOURCE_REQUEST, FireTime: m.now}
	m.queueRun(j, run)
	m.open(j, run)
	return run
}

// tasksIn returns the tasks of some work by lane; none if it is a map's.
func (m *Machine) tasksIn(j *jobState, c *chunk, w *storepb.Work) (tasks []*storepb.Task) {
	if j.layout.Shape != tasksShape {
		return nil
	}
	for shard := range lanes.Shards(c.index, w.Lanes) {
		task := j.task(w, shard)
		tasks = append(tasks, task)
		m.out.bytes += taskBulk(task)
	}
	return tasks
}

func taskBulk(t *storepb.Task) int {
	return recordBytes/2 + len(t.GetKey()) + len(t.GetPayload()) + len(t.GetError())
}

// noteTask names the task of an attempt that has ended, and counts its failure.
func (m *Machine) noteTask(j *jobState, w *storepb.Work, r *storepb.Result) {
	task := j.task(w, int(r.Shard))
	if task == nil {
		return
	}
	r.Task = task.Key
	m.out.bytes += len(task.Key)
	if r.Ending == storepb.Ending_ENDING_FAILED { // it leaves the ledger in this same batch
		task.Failures, task.Error = task.Failures+1, r.Error
	}
}

// requeue ends shards whose tasks go back to the queue, to be due at a time.
func (m *Machine) requeue(j *jobState, c *chunk, w *storepb.Work, set uint64, at int64, reason string) {
	for shard := range lanes.Shards(c.index, set) {
		m.letGo(j, w, shard, store.FateAgain, at)
	}
	m.end(j, c, w, set, storepb.Outcome_OUTCOME_SKIPPED, reason)
}

// endTasks gives the tasks of shards that end, if they have any, their fate.
func (m *Machine) endTasks(j *jobState, c *chunk, w *storepb.Work, set uint64, outcome storepb.Outcome, reason string) {
	if len(j.tasks) == 0 {
		return
	}
	for shard := range lanes.Shards(c.index, set) {
		if task := j.task(w, shard); task != nil && outcome != storepb.Outcome_OUTCOME_SUCCEEDED {
			task.Error = cmp.Or(reason, task.Error)
			m.letGo(j, w, shard, store.FateFailed, m.now)
		} else {
			m.letGo(j, w, shard, store.FateSucceeded, m.now)
		}
	}
}

// letGo hands a shard's task, if it has one, back to the store.
func (m *Machine) letGo(j *jobState, w *storepb.Work, shard int, fate store.Fate, at int64) {
	key := j.taskKey(w.Run, shard)
	task := j.tasks[key]
	if task == nil {
		return
	}
	delete(j.tasks, key)
	m.ledger.Delete(key)
	task.Attempts += w.Attempts
	m.out.tasks = append(m.out.tasks, store.TaskEnd{Job: j.name, Task: task, Fate: fate, At: at})
	if fate == store.FateSucceeded {
		m.out.bytes += recordBytes/4 + len(task.Key)
	} else {
		m.countWrite(keyBytes + 2*len(task.Key) + taskBulk(task))
	}
}
