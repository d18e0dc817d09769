package mirror

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Snapshot is an app at one revision. Nothing in it changes, or may be changed.
type Snapshot struct {
	App      string
	Revision int64
	// Journal is the number of the newest record in the app's journal.
	Journal uint64
	// Leader is nil while there is none.
	Leader *Instance
	// Instances holds the live ones, by name and then id.
	Instances []*Instance
	// Jobs is sorted by name.
	Jobs []*Job

	live     map[store.InstanceID]*Instance
	controls map[string]store.ControlSet
	stuck    map[string]bool
	waiting  map[string][]store.RequestFiled
}

// Instance is a live instance.
type Instance struct {
	ID     store.InstanceID
	Record *storepb.Instance
	// Drained says that an operator keeps shards off it.
	Drained bool
	status

	jobs map[string][]byte
}

// JobCount returns how many jobs the instance declares.
func (i *Instance) JobCount() int { return len(i.jobs) }

// Takes reports whether the instance can be given a shard of a job with this selector.
func (i *Instance) Takes(job string, selector map[string]string) bool {
	for key, want := range selector {
		if i.Record.GetLabels()[key] != want {
			return false
		}
	}
	_, declares := i.jobs[job]
	return declares && !i.Drained && !i.Record.GetDraining()
}

// Job is what the leader and operators have stored about a job.
type Job struct {
	Name string
	ledger.Job
	Extras
	// Control is nil unless an operator has changed the job.
	Control *storepb.Control
	// Damage is set if one of the job's records cannot be decoded.
	Damage error
	// Held says that the damage is in the job's own entries of the ledger, so a
	// leader holds the job until it is deleted.
	Held bool
}

// Fault says why the job cannot fire, or is empty.
func (j *Job) Fault() string {
	if j.Damage != nil {
		return j.Damage.Error()
	}
	return j.Progress.GetFault()
}

// Version names a set of overrides by its content. So whoever has read them can
// tell it, and a pause is no conflict with an edit.
func Version(overrides map[string]string) string {
	hash := sha256.New()
	for _, key := range slices.Sorted(maps.Keys(overrides)) {
		fmt.Fprintf(hash, "%q%q", key, overrides[key])
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Job returns the job with this name, or nil.
func (s *Snapshot) Job(name string) *Job {
	if i, found := findJob(s.Jobs, name); found {
		return s.Jobs[i]
	}
	return nil
}

// Run returns the job's unfinished run with this id, or nil.
func (j *Job) Run(id uint64) *storepb.Run {
	runs := j.Progress.GetRuns()
	if i, found := slices.BinarySearchFunc(runs, id, func(r *storepb.Run, id uint64) int { return cmp.Compare(r.Id, id) }); found {
		return runs[i]
	}
	return nil
}

// RunNamed returns the job's unfinished run with this name, or nil.
func (j *Job) RunNamed(name string) *storepb.Run {
	for _, r := range j.Progress.GetRuns() {
		if r.Label() == name {
			return r
		}
	}
	return nil
}

// RunName returns the name of one of the job's unfinished runs.
func (j *Job) RunName(id uint64) string { return storepb.RunName(id, j.Run(id).GetName()) }

// Stuck reports whether a handler or a run listener of the job is stuck.
func (s *Snapshot) Stuck(job string) bool { return s.stuck[job] }

// Claimed reports whether a live instance declares the job.
func (s *Snapshot) Claimed(job string) bool { return s.Declarer(job) != nil }

// Declarer returns a live instance that declares the job, or nil.
func (s *Snapshot) Declarer(job string) *Instance {
	for _, i := range s.Instances {
		if _, ok := i.jobs[job]; ok {
			return i
		}
	}
	return nil
}

// Known is like [Snapshot.Job], but also finds a job that an instance declares
// and no leader has taken in yet.
func (s *Snapshot) Known(name string) *Job {
	j, declarer := s.Job(name), s.Declarer(name)
	if j != nil || declarer == nil {
		return j
	}
	control := s.controls[name]
	return &Job{
		Name: name, Job: ledger.Job{Declared: &storepb.Declared{Spec: declarer.jobs[name]}},
		Control: control.Control, Damage: control.Err,
	}
}

func findJob(jobs []*Job, name string) (int, bool) {
	return slices.BinarySearchFunc(jobs, name, func(j *Job, name string) int { return cmp.Compare(j.Name, name) })
}
