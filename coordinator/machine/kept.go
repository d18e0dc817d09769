package machine

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// A workflow keeps the steps and results of its newest unsuccessful runs, so that
// they can be resumed. A run and those that resume it are one lineage.
const (
	maxKept = 20
	keptFor = 30 * day
)

func (j *jobState) keptKey(lineage uint64) ledger.Key {
	return ledger.Key{Kind: storepb.Kind_KIND_KEPT, Job: j.name, Run: lineage}
}

func (j *jobState) keep(kept *storepb.Kept) {
	i, _ := slices.BinarySearchFunc(j.kept, kept, func(a, b *storepb.Kept) int { return cmp.Compare(a.Run.GetId(), b.Run.GetId()) })
	j.kept = slices.Insert(j.kept, i, kept)
}

func (j *jobState) keptIndex(lineage uint64) int {
	return slices.IndexFunc(j.kept, func(k *storepb.Kept) bool { return k.Run.GetLineage() == lineage })
}

// hasLineage reports whether the workflow, if there is one, still has a use for
// a lineage's results.
func (j *jobState) hasLineage(lineage uint64) bool {
	return j != nil && (j.keptIndex(lineage) >= 0 || slices.ContainsFunc(j.openRuns(), func(r *storepb.Run) bool { return r.Lineage == lineage }))
}

// cannotResume says why a queued run cannot go on with the one that it names, or returns "".
func (j *jobState) cannotResume(run *storepb.Run) string {
	switch i := j.keptIndex(run.Lineage); {
	case run.Lineage == 0:
	case i < 0:
		return "the run that it was to resume has been resumed since, or is no longer kept"
	case j.kept[i].Graph != j.layout.Graph:
		return "the workflow's steps have changed since the run that it was to resume"
	}
	return ""
}

func (m *Machine) openWorkflow(j *jobState, run *storepb.Run) {
	if run.Lineage == 0 {
		run.Lineage = run.Id
	} else {
		m.unkeep(j, j.keptIndex(run.Lineage))
	}
	m.journalGraph(j, m.update(j, run))
}

func (m *Machine) journalGraph(j *jobState, u *storepb.RunUpdate) {
	u.Graph = j.layout.Steps
	m.out.bytes += proto.Size(j.layout)
}

// closeWorkflow keeps or forgets the lineage of a run that has ended.
func (m *Machine) closeWorkflow(j *jobState, u *storepb.RunUpdate) {
	m.journalGraph(j, u)
	if u.Run.Outcome == storepb.Outcome_OUTCOME_SUCCEEDED {
		m.forgetLineage(j, u.Run)
		return
	}
	kept := &storepb.Kept{Run: u.Run, Param: u.Param, Graph: j.layout.Graph}
	j.keep(kept)
	m.ledger.Put(j.keptKey(u.Run.Lineage), kept)
}

func (m *Machine) unkeep(j *jobState, i int) {
	m.ledger.Delete(j.keptKey(j.kept[i].Run.GetLineage()))
	j.kept = slices.Delete(j.kept, i, i+1)
}

func (m *Machine) forgetLineage(j *jobState, run *storepb.Run) {
	for index := range int(min(run.GetTotal(), job.MaxShards)) {
		delete(j.steps, j.stepKey(run.Lineage, index))
		m.ledger.Delete(j.stepKey(run.Lineage, index))
	}
	m.dropShelf(store.StepShelf(m.app, j.name, run.GetLineage(), "").Whole())
}

func (j *jobState) nextExpiry() int64 {
	if len(j.kept) == 0 {
		return never
	}
	return j.kept[0].Run.GetEndedAt() + keptFor
}

// expireKept forgets the oldest kept run if its time is up, and reports whether it did.
func (m *Machine) expireKept(j *jobState) bool {
	if len(j.kept) == 0 || len(j.kept) <= maxKept && j.nextExpiry() > m.now && !j.retiring {
		return false
	}
	m.forgetLineage(j, j.kept[0].Run)
	m.unkeep(j, 0)
	return true
}
