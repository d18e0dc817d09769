package sdk

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// MaxWaiting is how many requests may wait for one job.
const MaxWaiting = 10_000

// TriggerOptions shape a triggered run. The zero value runs all shards now.
type TriggerOptions struct {
	// Param, as in new("full"), replaces the job's parameter. It has at most 16 KiB.
	Param *string
	// Shards chooses the shards to run. Nil means all.
	Shards []int
	// FireTime is the time that handlers see. It may lie in the past. Default: now.
	FireTime time.Time
	// ID makes a resubmission harmless. For at least a day, a trigger of this job
	// with the same ID adds no run, and returns the id of the first.
	ID string
}

// Trigger asks for a run of a job or a workflow, and returns the run's id once etcd has stored
// the request. From then on it is never dropped or merged: it waits in order,
// even while the app is down, and no pause or overlap policy applies to it.
func (c *Client) Trigger(ctx context.Context, job string, opts TriggerOptions) (runID string, err error) {
	at, err := c.parseJob(job)
	if err != nil {
		return "", err
	}
	trigger, err := newTrigger(opts.FireTime, time.Now(), opts.Param)
	if err != nil {
		return "", err
	}
	name := triggerName(opts.ID)
	err = c.withStore(ctx, func(ctx context.Context, st *store.Store) error {
		fit := func(v jobView) error { return v.fit(trigger, opts.Shards) }
		return c.onRecalled(ctx, st, at, fit, func(v jobView, premise *store.Premise) error {
			if premise != nil && opts.Shards != nil {
				return store.ErrOutdated // etcd does not vouch for the total
			}
			_, err := v.submit(ctx, store.Submission{Chosen: opts.ID != "", Premise: premise, Requests: []store.NamedRequest{named(name, trigger)}})
			return err
		})
	})
	if err != nil {
		return "", err
	}
	return store.RunID(at.app, at.name, name), nil
}

// newTrigger checks what can be checked without the job.
func newTrigger(fire, latest time.Time, param *string) (*storepb.Trigger, error) {
	switch {
	case fire.IsZero():
		fire = time.Now()
	case fire.After(latest):
		return nil, refuse(ErrFutureFire, "the fire time %s is in the future; give a past time, or none for now", fire.Format(time.RFC3339Nano))
	case fire.Unix() < 0:
		return nil, refuse(ErrInvalid, "the fire time %s is before 1970; give a later time, or none for now", fire.Format(time.RFC3339))
	}
	if param != nil {
		if err := checkArgument("parameter", *param, job.MaxParam); err != nil {
			return nil, err
		}
	}
	return &storepb.Trigger{FireTime: fire.UnixMicro(), Param: param}, nil
}

func checkArgument(what, text string, limit int) error {
	switch {
	case len(text) > limit:
		return refuse(ErrTooLarge, "the %s has %d bytes; shorten it to %d", what, len(text), limit)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return refuse(ErrInvalid, "the %s is not UTF-8, or contains NUL; encode binary data, for example as base64", what)
	}
	return nil
}

// triggerName names a run after the caller's id, readably where that is safe in
// keys, URLs and headers. No readable name has a tilde.
func triggerName(id string) string {
	switch {
	case id == "":
		return store.TriggerPrefix + randomName()
	case job.CheckName(id) == nil:
		return store.TriggerPrefix + id
	}
	return hashedName("id", id)
}

func hashedName(purpose, text string) string {
	sum := sha256.Sum256([]byte(purpose + ":" + text))
	return fmt.Sprintf("%s~%x", store.TriggerPrefix, sum[:12])
}

func randomName() string { return strings.ToLower(rand.Text()[:16]) }

func named(name string, t *storepb.Trigger) store.NamedRequest {
	return store.NamedRequest{Name: name, Request: &storepb.Request{Action: &storepb.Request_Trigger{Trigger: t}}}
}

// fit checks that the job can take a trigger, and puts the chosen shards in it.
func (v jobView) fit(t *storepb.Trigger, shards []int) error {
	spec, _, err := v.resolve()
	switch {
	case err != nil && shards == nil && v.job.Progress != nil && v.job.Progress.Fault == "":
		return nil // A newer release declared it, and the leader can read it.
	case err != nil:
		return err
	case spec.Continuous():
		return refuse(ErrContinuous, "job %s is always on or has a run window, so it takes no triggers; pause and resume it to start a new run", v.address)
	case spec.Mode == ModeTasks:
		return refuse(ErrInvalid, "job %s runs delayed tasks, so it takes no triggers; enqueue a task for it", v.address)
	case shards == nil:
		return nil
	case len(shards) == 0:
		return refuse(ErrBadShards, "the list of shards is empty; list some, or pass nil for all")
	}
	if err := v.checkShards(spec, shards...); err != nil {
		return err
	}
	t.Only, t.Total = make([]uint64, lanes.Chunks(spec.Shards)), uint32(spec.Shards)
	for _, shard := range shards {
		t.Only[shard/lanes.Width] |= lanes.Of(shard)
	}
	return nil
}

func (v jobView) checkShards(spec Job, shards ...int) error {
	switch {
	case spec.Mode == ModeBroadcast:
		return refuse(ErrBadShards, "job %s is a broadcast, whose shards follow its instances, so none can be chosen; act on the whole job, or drain an instance", v.address)
	case spec.IsWorkflow():
		return refuse(ErrBadShards, "%s is a workflow, which has steps and no shards; act on all of it, or on a step's job", v.address)
	case spec.Mode == ModeMap:
		return refuse(ErrBadShards, "job %s is a map, whose subtasks are made anew by each run, so none can be chosen; act on the whole job", v.address)
	case spec.Mode == ModeTasks:
		return refuse(ErrBadShards, "job %s runs delayed tasks, and has no shards; act on a task by its key", v.address)
	}
	return checkRange("job "+v.address.String(), spec.Shards, shards...)
}

func checkRange(owner string, total int, shards ...int) error {
	for _, shard := range shards {
		if shard < 0 || shard >= total {
			return refuse(ErrBadShards, "%s has no shard %d; its shards are numbered 0 to %d", owner, shard, total-1)
		}
	}
	return nil
}

// submit files requests for the job, by default within [MaxWaiting].
func (v jobView) submit(ctx context.Context, s store.Submission) (filed int, err error) {
	s.Job, s.At, s.Limit, s.Memo = v.address.name, time.Now(), max(s.Limit, MaxWaiting), v.memo
	filed, err = v.store.Submit(ctx, s)
	if errors.Is(err, store.ErrFull) {
		return 0, refuse(ErrTooManyRequests, "job %s would have more than %d requests waiting; let it catch up, or kill its runs", v.address, s.Limit)
	}
	return filed, err
}
