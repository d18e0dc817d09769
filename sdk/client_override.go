package sdk

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// maxOverrides bounds the text of a job's overrides, in bytes. It is twice what
// a job may take once they are read.
const maxOverrides = 512 << 10

// Override is a change to the settings that lie on top of a job's declaration.
// It is made whole or not at all, and leaves other overrides as they are.
type Override struct {
	// Set maps keys of the YAML file to values as they are written there, such
	// as "shards": "8".
	Set map[string]string
	// Reset lists keys that go back to their declared values, before Set applies.
	Reset []string
	// IfVersion, if set, is the [JobState].Version that the change was based on.
	// If the overrides differ from those by now, the error is [ErrConflict].
	IfVersion string
}

// Override changes a job's settings until they are reset, through restarts and
// deploys, and returns their new version. It checks them against the job's
// declaration first: an [ErrInvalid] holds a [job.FieldError] for each fault.
func (c *Client) Override(ctx context.Context, job string, change Override) (version string, err error) {
	if len(change.Set)+len(change.Reset) == 0 {
		return "", refuse(ErrInvalid, "the override changes nothing; fill in Set or Reset")
	}
	return c.override(ctx, job, func(map[string]string) Override { return change })
}

// Reset takes back the overrides of some keys, or all of them if none is given.
func (c *Client) Reset(ctx context.Context, job string, keys ...string) error {
	_, err := c.override(ctx, job, func(current map[string]string) Override {
		if len(keys) == 0 {
			return Override{Reset: slices.Collect(maps.Keys(current))}
		}
		return Override{Reset: keys}
	})
	return err
}

func (c *Client) override(ctx context.Context, job string, changeOf func(current map[string]string) Override) (version string, err error) {
	err = c.control(ctx, job, func(v jobView, control *storepb.Control) error {
		if mirror.Version(control.Overrides) == version {
			return nil // an earlier try, whose answer was lost, has done it
		}
		next, err := changeOf(control.Overrides).apply(v, control.Overrides)
		if err == nil {
			control.Overrides, version = next, mirror.Version(next)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return version, nil
}

// apply returns the overrides that the change makes of the current ones.
func (o Override) apply(v jobView, current map[string]string) (map[string]string, error) {
	if o.IfVersion != "" && o.IfVersion != mirror.Version(current) {
		return nil, refuse(ErrConflict, "someone else has changed the overrides of job %s; read its state again, and redo the change", v.address)
	}
	next := map[string]string{}
	maps.Copy(next, current)
	for _, key := range o.Reset {
		if _, ok := current[key]; !ok {
			return nil, refuse(ErrInvalid, "job %s has no override of %.40q; %s", v.address, key,
				cmp.Or(field.DidYouMean(key, slices.Sorted(maps.Keys(current))), "its state lists those it has"))
		}
		delete(next, key)
	}
	maps.Copy(next, o.Set)
	size := 0
	for key, value := range next {
		size += len(key) + len(value)
	}
	if size > maxOverrides {
		return nil, refuse(ErrTooLarge, "the overrides of job %s would have %d bytes; shorten them to %d KiB", v.address, size, maxOverrides>>10)
	}

	check := func(overrides map[string]string) error {
		_, _, err := job.Resolve(v.address.name, v.job.Declared.GetSpec(), overrides)
		return err
	}
	// A deploy can leave several overrides at fault, and they may go one by one.
	if err := check(next); err != nil && (len(o.Set) > 0 || check(current) == nil) {
		return nil, refuse(ErrInvalid, "%w", err)
	}
	return next, nil
}
