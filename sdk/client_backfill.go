package sdk

import (
	"context"
	"strconv"
	"time"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// MaxBackfill is how many fires one backfill may have: 1,000.
const MaxBackfill = store.MaxSubmission

// maxBackfillParams keeps a backfill within etcd's request limit.
const maxBackfillParams = 512 << 10

// BackfillOptions say which fires a backfill runs.
type BackfillOptions struct {
	// From and To bound the fire times. Both are required, and both are included.
	From, To time.Time
	// Param replaces the job's parameter, as in [TriggerOptions]. All the runs
	// together may have 512 KiB of it.
	Param *string
	// ID makes a resubmission harmless, as in [TriggerOptions].
	ID string
}

// Backfill triggers a run for each time in a past range at which the job's
// present schedule fires, whether or not it ran then. It files all of them, at
// most [MaxBackfill], or none, and returns their ids oldest first. They run in
// that order.
func (c *Client) Backfill(ctx context.Context, job string, opts BackfillOptions) (runIDs []string, err error) {
	if opts.From.IsZero() || opts.To.Before(opts.From) {
		return nil, refuse(ErrInvalid, "the range to backfill is missing or backwards; set From, and To at or after it")
	}
	if _, err := newTrigger(opts.To, time.Now(), opts.Param); err != nil {
		return nil, err
	}
	base := triggerName(opts.ID)
	nameOf := func(i int) string { return base + "~" + strconv.Itoa(i+1) }
	err = c.withJob(ctx, job, func(ctx context.Context, v jobView) error {
		triggers, err := v.firesBetween(opts.From, opts.To)
		if err != nil {
			return err
		}
		if opts.Param != nil && len(*opts.Param)*len(triggers) > maxBackfillParams {
			return refuse(ErrTooLarge, "%d runs with a parameter of %d bytes come to more than 512 KiB; backfill a shorter range at a time",
				len(triggers), len(*opts.Param))
		}
		requests := make([]store.NamedRequest, len(triggers))
		for i, t := range triggers {
			t.Param = opts.Param
			requests[i] = named(nameOf(i), t)
		}
		filed, err := v.submit(ctx, store.Submission{Chosen: opts.ID != "", Requests: requests})
		for i := range filed {
			runIDs = append(runIDs, runAddress{v.address, nameOf(i)}.String())
		}
		return err
	})
	return runIDs, err
}

func (v jobView) firesBetween(from, to time.Time) (triggers []*storepb.Trigger, err error) {
	_, fires, err := v.resolve()
	if err == nil {
		err = v.fit(nil, nil)
	}
	if err != nil {
		return nil, err
	}
	now := time.Now()
	fires, _ = fires.Anchor(v.job.Declared.GetAnchors(), now)
	for at, ok := fires.Next(from.Add(-time.Nanosecond)); ok && !at.After(to); at, ok = fires.Next(at) {
		if len(triggers) == MaxBackfill {
			return nil, refuse(ErrTooLarge, "job %s has more than %d fires in the range; backfill up to %s, and then from %s", v.address, MaxBackfill,
				storedTime(triggers[MaxBackfill-1].FireTime).Format(time.RFC3339Nano), at.Format(time.RFC3339Nano))
		}
		t, err := newTrigger(at, now, nil)
		if err != nil {
			return nil, err
		}
		triggers = append(triggers, t)
	}
	if len(triggers) == 0 {
		return nil, refuse(ErrInvalid, "the schedule of job %s (%s) has no fire in the range; widen it, or trigger the job with a FireTime", v.address, fires)
	}
	return triggers, nil
}
