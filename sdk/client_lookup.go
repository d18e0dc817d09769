package sdk

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/schedule"
)

// registerGrace is how long an unknown job is looked for. An executor tells
// etcd of a job a moment after Register or Run is called.
const registerGrace = time.Second

// jobAddress names a job in the namespace.
type jobAddress struct{ app, name string }

func (a jobAddress) String() string { return a.app + "/" + a.name }

// parseAddress reads "name" or "app/name".
func (c *Client) parseAddress(address string) (app, name string, err error) {
	app, name, ok := strings.Cut(address, "/")
	if !ok {
		app, name = c.config.App, address
	}
	if app == "" {
		return "", "", refuse(ErrInvalid, "%.300q names no app; write APP/NAME, or set Config.App", address)
	}
	if err := job.CheckName(app); err != nil {
		return "", "", refuse(ErrInvalid, "app: %w", err)
	}
	return app, name, nil
}

func (c *Client) parseJob(address string) (jobAddress, error) {
	app, name, err := c.parseAddress(address)
	if err != nil {
		return jobAddress{}, err
	}
	if err := job.CheckName(name); err != nil {
		return jobAddress{}, refuse(ErrInvalid, "job: %w", err)
	}
	return jobAddress{app, name}, nil
}

// jobView is a job as it was at one revision, and the way to change it.
type jobView struct {
	*mirror.Snapshot
	address jobAddress
	job     *mirror.Job
	store   *store.App
	memo    *store.Memo
}

func (c *Client) viewJob(st *store.Store, app *mirror.Snapshot, at jobAddress, j *mirror.Job) jobView {
	return jobView{app, at, j, st.App(at.app), &c.memo}
}

// resolve returns the job in force.
func (v jobView) resolve() (Job, *schedule.Schedule, error) {
	return job.Resolve(v.job.Name, v.job.Declared.GetSpec(), v.job.Control.GetOverrides())
}

// readApp returns an app as it now stands, and keeps it for the calls to come.
func (c *Client) readApp(ctx context.Context, st *store.Store, app string) (*mirror.Snapshot, error) {
	c.mu.Lock()
	known := c.apps[app]
	if known == nil {
		known = &knownApp{Reader: mirror.NewReader(app)}
		c.apps[app] = known
	}
	c.mu.Unlock()
	view, err := known.Read(ctx, st)
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil {
		known.last = view
	}
	if known.last == nil || len(known.last.Jobs)+len(known.last.Instances) == 0 {
		delete(c.apps, app) // or every mistyped name would stay
	}
	return view, err
}

// withJob calls f with a job as it now stands.
func (c *Client) withJob(ctx context.Context, address string, f func(context.Context, jobView) error) error {
	at, err := c.parseJob(address)
	if err != nil {
		return err
	}
	return c.withStore(ctx, func(ctx context.Context, st *store.Store) error {
		v, err := c.readJob(ctx, st, at)
		if err != nil {
			return err
		}
		return f(ctx, v)
	})
}

func (c *Client) readJob(ctx context.Context, st *store.Store, at jobAddress) (jobView, error) {
	grace := registerGrace
	if deadline, ok := ctx.Deadline(); ok {
		grace = min(grace, time.Until(deadline)/2) // the answer is to be "unknown", not "timed out"
	}
	giveUp := time.Now().Add(grace)
	for pause := 5 * time.Millisecond; ; pause *= 2 {
		view, err := c.readApp(ctx, st, at.app)
		if err != nil {
			return jobView{}, err
		}
		if j := view.Known(at.name); j != nil {
			return c.viewJob(st, view, at, j), nil
		}
		if time.Now().After(giveUp) {
			return jobView{}, c.unknownJob(ctx, st, view, at)
		}
		select {
		case <-ctx.Done():
			return jobView{}, context.Cause(ctx)
		case <-time.After(min(pause, time.Until(giveUp))):
		}
	}
}

func (c *Client) unknownJob(ctx context.Context, st *store.Store, view *mirror.Snapshot, at jobAddress) error {
	if len(view.Jobs)+len(view.Instances) == 0 {
		apps, _ := st.Apps(ctx) // only for the suggestion
		return refuse(ErrUnknownJob, "unknown job %s: the namespace %q has no jobs of an app %q; %s", at, c.config.Namespace, at.app,
			cmp.Or(field.DidYouMean(at.app, apps), "check the namespace, or start the app once"))
	}
	names := make([]string, len(view.Jobs))
	for i, j := range view.Jobs {
		names[i] = j.Name
	}
	return refuse(ErrUnknownJob, "unknown job %s; %s", at, cmp.Or(field.DidYouMean(at.name, names), "register it with an executor of the app first"))
}

// onRecalled calls write with a job as it was last read, which serves while etcd
// vouches for it: reading an app costs as much as the app is busy. If there is no
// such reading, or it is outdated or check refuses it, the job is read afresh. So
// a refusal always rests on a fresh one.
func (c *Client) onRecalled(ctx context.Context, st *store.Store, at jobAddress, check func(jobView) error, write func(jobView, *store.Premise) error) error {
	if v, premise := c.recallJob(st, at); premise != nil && check(v) == nil {
		if err := write(v, premise); !errors.Is(err, store.ErrOutdated) {
			return err
		}
	}
	v, err := c.readJob(ctx, st, at)
	if err == nil {
		err = check(v)
	}
	if err != nil {
		return err
	}
	return write(v, nil)
}

// recallJob returns a job as it was last read, and what must hold for it to be
// there still. The premise is nil if no live instance declared it then.
func (c *Client) recallJob(st *store.Store, at jobAddress) (jobView, *store.Premise) {
	c.mu.Lock()
	view := cmp.Or(c.apps[at.app], &knownApp{}).last
	c.mu.Unlock()
	if view == nil || !view.Claimed(at.name) {
		return jobView{}, nil
	}
	return c.viewJob(st, view, at, view.Known(at.name)), &store.Premise{Declarer: view.Declarer(at.name).ID, Revision: view.Revision}
}
