package machine

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/schedule"
)

const (
	// takeoverAfter is how long the winning declaration may be absent before an
	// older one, which live instances do declare, takes over.
	takeoverAfter = minute
	// retireAfter is how long a job is kept that no instance of a live app declares.
	retireAfter = 7 * day
	// maxSeen is how many declarations of a job are told apart from new ones.
	maxSeen = 16
)

// chooseDeclaration keeps the declaration that appeared most recently in force,
// so that an old instance that restarts in mid-deploy reverts nothing. It
// returns when to look again.
func (m *Machine) chooseDeclaration(j *jobState) (wake int64) {
	d := j.declared
	j.retiring = false
	for _, o := range j.offers {
		if !slices.Contains(d.Seen, o.hash) {
			m.declare(j, append(d.Seen, o.hash), o)
		}
	}
	newest, rank := j.newestOffer()
	if present := newest != nil && rank == len(d.Seen)-1; present != (d.AbsentSince == 0) {
		if d.AbsentSince = 0; !present {
			d.AbsentSince = m.now
		}
		m.ledger.Put(j.key(storepb.Kind_KIND_DECLARED), d)
	}
	switch {
	case d.AbsentSince == 0:
		return never
	case newest == nil:
		wake = d.AbsentSince + retireAfter
	case d.AbsentSince < m.settled:
		// The whole app was down, so no deploy is under way.
		wake = m.settled
	default:
		wake = d.AbsentSince + takeoverAfter
	}
	switch {
	case wake > m.now:
		return wake
	case newest == nil:
		j.retiring = true
		j.touchAll()
		j.suspectCheckpoints()
	default:
		// What was rolled back is forgotten, and wins at once if it returns.
		m.declare(j, d.Seen[:rank+1], newest)
	}
	return never
}

// noteReload makes the declarations that a live instance has changed to count as
// new. Unlike an old pod's restart, going back to one is somebody's decision. A
// leader that misses the change falls back on takeoverAfter.
func (m *Machine) noteReload(before, after *catalog) {
	if before == nil || before == after {
		return
	}
	had := make(map[string]uint64, len(before.offers))
	for _, o := range before.offers {
		had[o.name] = o.hash
	}
	for _, o := range after.offers {
		if old, ok := had[o.name]; ok && old != o.hash && m.jobs[o.name] != nil {
			d := m.jobs[o.name].declared
			if i := slices.Index(d.Seen, o.hash); i >= 0 && i < len(d.Seen)-1 {
				d.Seen = slices.Delete(d.Seen, i, i+1)
			}
		}
	}
}

// newestOffer returns the live declaration that appeared last, and its place
// among those seen.
func (j *jobState) newestOffer() (newest *offer, rank int) {
	rank = -1
	for _, o := range j.offers {
		if i := slices.Index(j.declared.Seen, o.hash); i > rank {
			newest, rank = o, i
		}
	}
	return newest, rank
}

// declare puts an offer in force. seen ends with it.
func (m *Machine) declare(j *jobState, seen []uint64, o *offer) {
	if len(j.declared.Spec) > 0 {
		m.notify(slog.LevelInfo, "another declaration of a job is now in force", j.name, "")
	}
	if len(seen) > maxSeen {
		// Never forget a live one: it would count as new, and win.
		if i := slices.IndexFunc(seen, func(h uint64) bool {
			return !slices.ContainsFunc(j.offers, func(o *offer) bool { return o.hash == h })
		}); i >= 0 {
			seen = slices.Delete(seen, i, i+1)
		}
	}
	j.declared.Spec, j.declared.Seen, j.declared.AbsentSince = o.spec, seen, 0
	j.resolved = false
	m.ledger.Put(j.key(storepb.Kind_KIND_DECLARED), j.declared)
}

func (m *Machine) setControl(e store.ControlSet) {
	if e.Control == nil {
		delete(m.controls, e.Job)
	} else {
		m.controls[e.Job] = e
	}
	m.rosterChanged = m.rosterChanged || e.Job == store.AppWide
	if j := m.jobs[e.Job]; j != nil {
		j.resolved = false
		m.enqueue(j)
	}
}

// resolve works out the job in force from its two layers. A job whose settings
// are at fault fires no more, and its open runs finish under the last good ones.
func (m *Machine) resolve(j *jobState) {
	j.resolved, j.applied = true, false
	control := m.controls[j.name]
	spec, sched, err := job.Resolve(j.name, j.declared.Spec, control.Control.GetOverrides())
	if control.Err != nil {
		err = control.Err
	}
	if err == nil {
		j.window, err = newWindow(spec, j.declared.Spec, control.Control)
	}
	if err != nil {
		j.schedule, j.scheduled, j.fault = nil, false, err.Error()
		return
	}
	j.spec, j.schedule, j.fault = spec, sched, ""
	j.scheduled = len(spec.ScheduleSpec().Triggers) > 0
	if j.disabled, j.shaped = nil, shapedLayout(spec); j.shaped != nil {
		return
	}
	for _, shard := range control.Control.GetDisabledShards() {
		j.disabled = withLane(j.disabled, shard)
	}
}

// applySettings brings a job's progress in line with the job in force.
func (m *Machine) applySettings(j *jobState) {
	if !j.resolved {
		m.resolve(j)
	}
	if j.applied {
		return
	}
	j.applied = true
	if j.schedule != nil {
		m.applySchedule(j)
		m.applyPause(j, m.controls[j.name].Control)
		m.markStale(j)
	}
	m.findTaker(j)
	j.suspectCheckpoints()
	j.checkCut()
	j.findNext()
	j.touchAll()
}

// applySchedule starts a new schedule from now, so that it leaves no backlog.
// What the old one had due may still run, if the new one has those times too.
func (m *Machine) applySchedule(j *jobState) {
	d, now := j.declared, time.UnixMicro(m.now)
	known := schedule.Anchors(d.Anchors)
	j.schedule, d.Anchors = j.schedule.Anchor(known, now)
	if len(d.Anchors) > 0 {
		// Only now is it known whether the calendars leave such a trigger any fire.
		if err := j.schedule.CheckFires(); err != nil {
			j.fault = err.Error()
		}
	}
	if key := j.schedule.DelayKey(); key != j.progress.Delay.GetTrigger() {
		if j.progress.Delay, j.changed = nil, true; key != "" {
			j.progress.Delay = &storepb.Delay{Trigger: key}
		}
	}
	text, _ := json.Marshal(j.spec.ScheduleSpec()) //nolint:errchkjson // it was decoded from JSON or text
	if bytes.Equal(text, d.Schedule) && maps.Equal(known, d.Anchors) {
		return
	}
	var old schedule.Spec
	if json.Unmarshal(d.Schedule, &old) == nil && !j.progress.Paused && !j.spec.Continuous() {
		if walked, err := schedule.Compile(old); err == nil {
			walked, _ = walked.Anchor(known, now)
			m.misfire(j, walked)
		}
	}
	d.Schedule = text
	m.ledger.Put(j.key(storepb.Kind_KIND_DECLARED), d)
	m.out.bytes += len(text)
	j.moveCursor(m.now)
}

// applyPause passes over paused time, so that it leaves no backlog.
func (m *Machine) applyPause(j *jobState, control *storepb.Control) {
	p := j.progress
	switch {
	case p.Paused == control.GetPaused() && p.ResumedAt == control.GetResumedAt():
		return
	case !control.GetPaused() && m.cursorAhead(j): // the one way back, and an operator's choice
		p.Cursor = m.now
	case p.Paused:
		p.Cursor = max(p.Cursor, m.now)
	case p.ResumedAt != control.GetResumedAt(): // paused and resumed while no leader looked
		p.Cursor = max(p.Cursor, min(control.GetResumedAt(), m.now))
	}
	p.Paused, p.ResumedAt, j.changed = control.GetPaused(), control.GetResumedAt(), true
}

// retire forgets a job, whose runs have all ended.
func (m *Machine) retire(j *jobState) {
	for _, kind := range []storepb.Kind{storepb.Kind_KIND_DECLARED, storepb.Kind_KIND_PROGRESS, storepb.Kind_KIND_LAYOUT} {
		m.ledger.Delete(j.key(kind))
	}
	m.out.retired = append(m.out.retired, j.name)
	delete(m.controls, j.name)
	m.forget(j)
	m.notify(slog.LevelInfo, "retired a job that no instance declares", j.name, "")
}

func (m *Machine) forget(j *jobState) {
	delete(m.jobs, j.name)
	isJob := func(other *jobState) bool { return other == j }
	m.jobList, m.ready = slices.DeleteFunc(m.jobList, isJob), slices.DeleteFunc(m.ready, isJob)
	m.agenda.set(j, never)
}
