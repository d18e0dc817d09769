package sdk

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Register declares a job and gives it its handler. While the executor runs,
// the app learns of the job a few milliseconds later. A [Map], a [MapReduce] or
// [Tasks] sets the job's mode, here and in [Executor.Handle].
func (e *Executor) Register(j Job, h Handler) error {
	r, err := e.config.bind(j, h)
	if err != nil {
		return err
	}
	return e.declare(j.Name, r)
}

func (e *Executor) declare(name string, r *registered) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.jobs[name] != nil {
		return fmt.Errorf("job %q is already declared; rename one, Unregister the other, or use Handle for a job from the config", name)
	}
	e.jobs[name], e.catalog = r, nil
	if e.started {
		if err := e.checkStepJobs(name); err != nil {
			delete(e.jobs, name)
			return err
		}
	}
	// Packing is put off for as long as the jobs are sure to fit.
	if e.catalogBound += len(name) + len(r.spec) + 32; e.started && e.catalogBound > store.MaxCatalog {
		if _, err := e.packCatalog(); err != nil {
			delete(e.jobs, name)
			return err
		}
	}
	e.jobsChanged()
	return nil
}

// Handle gives a job from the config its handler, before [Executor.Run].
func (e *Executor) Handle(name string, h Handler) error {
	declared := e.lookUp(name)
	if declared == nil {
		e.mu.Lock()
		defer e.mu.Unlock()
		return fmt.Errorf("job %q is not in the config, which has %q; correct the name, or declare the job with Register",
			name, few(slices.Sorted(maps.Keys(e.jobs))))
	}
	if declared.workflow {
		return fmt.Errorf("%q is a workflow, which has no handler; give one to each of its steps' jobs", name)
	}
	j, _, err := job.Resolve(name, declared.spec, nil)
	if err != nil {
		return err
	}
	c := e.config
	c.Calendars = nil // The job has its own, which a reload may have changed.
	r, err := c.bind(j, h)
	if err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if declared.handler != nil || e.jobs[name] != declared {
		return fmt.Errorf("job %q already has a handler or a script; remove one", name)
	}
	r.fromConfig, r.handled = true, true
	e.jobs[name], e.catalog = r, nil
	return nil
}

// Unregister takes a job off this executor. Its running attempts are asked to
// yield, and its shards go to the instances that still have it. Once none has,
// the job is unclaimed: it keeps its state, and does not fire.
func (e *Executor) Unregister(name string) error {
	e.mu.Lock()
	known := e.jobs[name] != nil
	if known {
		delete(e.jobs, name)
		e.catalog = nil
		e.jobsChanged()
	}
	e.mu.Unlock()
	if !known {
		return fmt.Errorf("job %q is not registered; correct the name", name)
	}
	e.giveUp(name)
	return nil
}

// giveUp asks a job's running attempts to yield, and hands back the rest.
func (e *Executor) giveUp(name string) {
	for _, in := range e.tracked() {
		in.launch(in.worker.GiveUp(name))
	}
}

func (e *Executor) lookUp(name string) *registered {
	e.mu.RLock()
	defer e.mu.RUnlock()
	return e.jobs[name]
}

// jobsChanged has the current instance announce its jobs again.
func (e *Executor) jobsChanged() {
	if n := len(e.instances); n > 0 {
		signal(e.instances[n-1].news)
	}
}

// start marks the executor as running, if its jobs can run.
func (e *Executor) start() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.started {
		return errors.New("Run has been called before; make a new executor")
	}
	err := e.checkRunnable()
	e.started = err == nil
	return err
}

// checkRunnable makes sure that the jobs can run together. The caller holds the lock.
func (e *Executor) checkRunnable() error {
	var unhandled []string
	for name, r := range e.jobs {
		if r.handler == nil && !r.workflow {
			unhandled = append(unhandled, name)
		}
	}
	if slices.Sort(unhandled); len(unhandled) > 0 {
		return fmt.Errorf("no handler for %q; call Handle for each job in the config, or give it a script", few(unhandled))
	}
	if err := e.checkStepJobs(slices.Collect(maps.Keys(e.jobs))...); err != nil {
		return err
	}
	_, err := e.packCatalog()
	return err
}

// packCatalog returns the jobs as an instance's record has them. The caller
// holds the lock.
func (e *Executor) packCatalog() (catalog []byte, err error) {
	if e.catalog != nil {
		return e.catalog, nil
	}
	var declarations []*storepb.Declaration
	for _, name := range slices.Sorted(maps.Keys(e.jobs)) {
		r := e.jobs[name]
		declarations = append(declarations, &storepb.Declaration{Name: name, Spec: r.spec, Listeners: r.calls})
	}
	if e.catalog, err = store.EncodeCatalog(declarations); err == nil {
		e.catalogBound = len(e.catalog)
	}
	return e.catalog, err
}

// few shortens a list for an error message.
func few(names []string) []string {
	const most = 10
	if len(names) <= most {
		return names
	}
	return append(names[:most:most], fmt.Sprintf("and %d more", len(names)-most))
}
