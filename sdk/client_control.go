package sdk

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Pause stops a job's schedule, and asks its scheduled runs to yield. Triggered
// runs go on. The pause lasts through restarts and deploys.
func (c *Client) Pause(ctx context.Context, job string) error {
	return c.control(ctx, job, func(_ jobView, control *storepb.Control) error {
		control.Paused = true
		return nil
	})
}

// Resume ends a pause. The fires that fell in it are left out.
//
// A job that is not paused loses no fire by it. If such a job waits for a time
// that a wrong clock once reached, it goes on from now.
func (c *Client) Resume(ctx context.Context, job string) error {
	return c.control(ctx, job, func(_ jobView, control *storepb.Control) error {
		if control.Paused {
			control.Paused, control.ResumedAt = false, time.Now().UnixMicro()
		} else {
			// Any change has the leader look at the cursor, and this one passes over no fire.
			control.ResumedAt++
		}
		return nil
	})
}

// DisableShard has all runs skip a shard, triggered ones too. An attempt that is
// under way goes on, but is not retried.
func (c *Client) DisableShard(ctx context.Context, job string, shard int) error {
	return c.control(ctx, job, func(v jobView, control *storepb.Control) error {
		if err := v.checkShardInForce(shard); err != nil {
			return err
		}
		control.DisabledShards = withMember(control.DisabledShards, uint32(shard), true)
		return nil
	})
}

// EnableShard undoes [Client.DisableShard].
func (c *Client) EnableShard(ctx context.Context, job string, shard int) error {
	return c.control(ctx, job, func(v jobView, control *storepb.Control) error {
		// It may have been disabled under a larger total.
		if !slices.ContainsFunc(control.DisabledShards, func(s uint32) bool { return int(s) == shard }) {
			return v.checkShardInForce(shard)
		}
		control.DisabledShards = withMember(control.DisabledShards, uint32(shard), false)
		return nil
	})
}

func (v jobView) checkShardInForce(shard int) error {
	spec, _, err := v.resolve()
	if err != nil {
		return err
	}
	return v.checkShards(spec, shard)
}

// control edits a job's operator layer. edit may be called more than once.
func (c *Client) control(ctx context.Context, job string, edit func(jobView, *storepb.Control) error) error {
	return c.withJob(ctx, job, func(ctx context.Context, v jobView) error {
		return v.store.EditControl(ctx, v.address.name, func(control *storepb.Control) error { return edit(v, control) })
	})
}

// Drain moves all shards off the live instances with a name, and gives them no
// more. They stay in the app and may lead it. The instance is addressed as
// "app/name", or as "name" within the config's App.
//
// A process that restarts under the same name is still drained, unless a Drain or
// Undrain has been called while it was away: each forgets the names that are not live.
func (c *Client) Drain(ctx context.Context, instance string) error {
	return c.setDrained(ctx, instance, true)
}

// Undrain undoes [Client.Drain].
func (c *Client) Undrain(ctx context.Context, instance string) error {
	return c.setDrained(ctx, instance, false)
}

func (c *Client) setDrained(ctx context.Context, instance string, drained bool) error {
	app, name, err := c.parseAddress(instance)
	if err != nil {
		return err
	}
	return c.withStore(ctx, func(ctx context.Context, st *store.Store) error {
		listed := false
		return st.App(app).EditControl(ctx, store.AppWide, func(control *storepb.Control) error {
			// Read after the record, so that no newcomer that is in it gets pruned.
			view, err := c.readApp(ctx, st, app)
			if err != nil {
				return err
			}
			live := instanceNames(view.Instances)
			listed = listed || slices.Contains(control.Drained, name)
			if !slices.Contains(live, name) && (drained || !listed) {
				return refuse(ErrUnknownInstance, "app %s has no live instance %.256q; %s", app, name,
					cmp.Or(field.DidYouMean(name, live), "use a name that the console lists"))
			}
			kept := slices.DeleteFunc(control.Drained, func(other string) bool { return !slices.Contains(live, other) })
			control.Drained = withMember(kept, name, drained)
			return nil
		})
	})
}

func instanceNames(instances []*mirror.Instance) []string {
	names := make([]string, len(instances))
	for i, instance := range instances {
		names[i] = instance.Record.GetName()
	}
	return names
}

// withMember returns a sorted set with or without an element.
func withMember[T cmp.Ordered](set []T, element T, member bool) []T {
	set = slices.DeleteFunc(set, func(other T) bool { return other == element })
	if member {
		set = append(set, element)
	}
	slices.Sort(set)
	return set
}

// Delete has the leader cancel a job's runs and forget the job, its overrides
// and its checkpoints. While a live instance declares the job the error is
// [ErrDeclared], unless its stored state is damaged: then it starts afresh.
//
// Delete returns once etcd has stored the request. If an instance declares the
// job by the time a leader sees that, the job stays.
func (c *Client) Delete(ctx context.Context, job string) error {
	return c.withJob(ctx, job, func(ctx context.Context, v jobView) error {
		if declarer := v.Declarer(v.address.name); declarer != nil && !v.job.Held {
			return refuse(ErrDeclared, "job %s is declared by the live instance %q; remove it from the app first, or pause it",
				v.address, declarer.Record.GetName())
		}
		return v.order(ctx, &storepb.Request{Action: &storepb.Request_Delete{Delete: &storepb.Delete{}}})
	})
}
