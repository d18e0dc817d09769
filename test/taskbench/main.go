//go:build unix

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shardcron/shardcron/sdk"
)

const executors = 3

type settings struct {
	tasks, pending, batch, callers, payload, atOnce int
	gap, idle                                       time.Duration
}

func runChild() {
	etcdRole.RunIfChosen()
	executorRole.RunIfChosen()
}

func main() {
	runChild()

	var s settings
	flag.IntVar(&s.tasks, "tasks", 200_000, "tasks to run in each phase")
	flag.IntVar(&s.pending, "pending", 1_000_000, "tasks to leave pending; with 0, the leader is not killed")
	flag.IntVar(&s.batch, "batch", 1000, "tasks in one call of Enqueue")
	flag.IntVar(&s.callers, "callers", 4, "calls of Enqueue at once")
	flag.IntVar(&s.payload, "payload", 64, "bytes in each payload")
	flag.IntVar(&s.atOnce, "at-once", 0, "max_shards_per_instance of the tasks' job (default: that of any job)")
	flag.DurationVar(&s.gap, "gap", time.Millisecond, "time between the pending tasks; past 20ms no two share a record")
	flag.DurationVar(&s.idle, "idle", 10*time.Second, "how long to watch the cron job alone")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := measure(ctx, s, os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "taskbench:", err)
		os.Exit(1)
	}
}

// benchmark is the phases, on a rig that has started.
type benchmark struct {
	settings
	*rig
	client *sdk.Client
	keys   int // used so far
}

func measure(ctx context.Context, s settings, out io.Writer) error {
	if min(s.tasks, s.batch, s.callers) < 1 || min(s.pending, s.payload) < 0 {
		return errors.New("-tasks, -batch and -callers must be 1 or more, and -pending and -payload 0 or more")
	}
	dir, err := os.MkdirTemp("", "shardcron-taskbench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b := benchmark{settings: s, rig: &rig{out: out, ran: map[int]bool{}}}
	defer b.stop()
	if err := b.start(ctx, etcdRole, order{Name: "etcd", DataDir: dir}); err != nil {
		return err
	}
	endpoint := b.children[0].Endpoint
	for i := range executors {
		if err := b.start(ctx, executorRole, order{Name: fmt.Sprint("executor-", i+1), Endpoint: endpoint, AtOnce: s.atOnce}); err != nil {
			return err
		}
	}
	if b.client, err = sdk.NewClient(sdk.Config{App: app, Endpoints: []string{endpoint}}); err != nil {
		return err
	}
	defer b.client.Close()
	if err := b.until(ctx, func() bool { return len(b.cronLag) >= 10*executors }); err != nil {
		return err
	}
	if err := b.runPhases(ctx); err != nil || s.pending == 0 {
		return err
	}
	return b.takeOver(ctx)
}

func (b *benchmark) runPhases(ctx context.Context) error {
	rest := func() error {
		end := time.Now().Add(b.idle)
		return b.until(ctx, func() bool { return time.Now().After(end) })
	}
	// allRun goes on from a step that may have failed.
	allRun := func(err error) error {
		if err != nil {
			return err
		}
		return b.until(ctx, func() bool { return len(b.ran) == b.keys })
	}
	if err := b.client.Pause(ctx, taskJob); err != nil {
		return err
	}
	for _, p := range []struct {
		name  string
		tasks int
		work  func() error
	}{
		{"none pending", 0, rest},
		{"enqueue", b.tasks, func() error { return b.enqueue(ctx, b.tasks, time.Now(), 0) }},
		{"run", b.tasks, func() error { return allRun(b.client.Resume(ctx, taskJob)) }},
		{"enqueue and run", b.tasks, func() error { return allRun(b.enqueue(ctx, b.tasks, time.Now(), 0)) }},
		{"enqueue ahead", b.pending, func() error { return b.enqueue(ctx, b.pending, time.Now().Add(time.Hour), b.gap) }},
		{fmt.Sprint(b.pending, " pending"), 0, rest},
	} {
		if err := b.phase(ctx, p.name, p.tasks, p.work); err != nil {
			return err
		}
	}
	return nil
}

// enqueue adds n tasks with new keys, of which the first is due at a time.
func (b *benchmark) enqueue(ctx context.Context, n int, due time.Time, gap time.Duration) error {
	callers, ctx := errgroup.WithContext(ctx)
	callers.SetLimit(b.callers)
	payload := make([]byte, b.payload)
	for ; n > 0 && ctx.Err() == nil; n -= b.batch {
		tasks := make([]sdk.Task, min(n, b.batch))
		for i := range tasks {
			tasks[i] = sdk.Task{Key: strconv.Itoa(b.keys), Payload: payload, Due: due}
			b.keys, due = b.keys+1, due.Add(gap)
		}
		callers.Go(func() error {
			added, err := b.client.Enqueue(ctx, taskJob, tasks...)
			if slices.Contains(added, false) {
				return errors.New("a new key was not added")
			}
			return err
		})
	}
	return callers.Wait()
}

// takeOver kills the leader, and times a task that its successor finds due.
func (b *benchmark) takeOver(ctx context.Context) error {
	old := b.leader()
	old.Kill()
	b.children, b.taskLag = slices.DeleteFunc(b.children, func(c *child) bool { return c == old }), nil
	due := time.Now()
	if err := b.enqueue(ctx, 1, due, 0); err != nil {
		return err
	}
	if err := b.until(ctx, func() bool { return len(b.taskLag) > 0 }); err != nil {
		return err
	}
	if err := b.collect(ctx); err != nil { // the successor may have been asked just before its election
		return err
	}
	fmt.Fprintf(b.out, "takeover         a due task started %.0f ms after the election; new leader's peak %d MB; etcd's peak %d MB\n",
		due.Add(b.taskLag[0]).Sub(b.leader().Elected).Seconds()*1000, b.leader().PeakBytes/1e6, b.children[0].PeakBytes/1e6)
	return nil
}
