//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/shardcron/shardcron/test/gauge"
	"github.com/shardcron/shardcron/test/proc"
)

// patience is how long the benchmark may make no progress.
const patience = time.Minute

// A child is a process, and the last sample that it sent.
type child struct {
	*proc.Process[order]
	sample
	name    string
	samples chan sample
}

// rig is the benchmark's processes, and what their handlers have done.
type rig struct {
	out      io.Writer
	children []*child // etcd first
	ran      map[int]bool
	// These are of the present phase.
	taskLag, cronLag []time.Duration
}

func (r *rig) start(ctx context.Context, role proc.Role[order, sample], o order) (err error) {
	c := &child{name: o.Name, samples: make(chan sample, 1)}
	c.Process, err = role.Start(o, func(s sample) { c.samples <- s }, func(line string) { fmt.Fprintf(os.Stderr, "%s: %s\n", o.Name, line) })
	if err != nil {
		return err
	}
	r.children = append(r.children, c)
	return r.receive(ctx, c)
}

func (r *rig) stop() {
	for _, c := range slices.Backward(r.children) { // etcd last, or the others complain
		c.Kill()
	}
}

func (r *rig) receive(ctx context.Context, c *child) error {
	select {
	case c.sample = <-c.samples:
	case <-c.Done():
		return fmt.Errorf("%s ended early", c.name)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for _, s := range c.Tasks {
		if r.ran[s.Key] || s.Lag < 0 {
			return fmt.Errorf("task %d started %v after it was due; it had started before: %v", s.Key, s.Lag, r.ran[s.Key])
		}
		r.ran[s.Key], r.taskLag = true, append(r.taskLag, s.Lag)
	}
	r.cronLag = append(r.cronLag, c.CronLag...)
	return nil
}

// collect takes a sample of every child.
func (r *rig) collect(ctx context.Context) error {
	for _, c := range r.children {
		if err := c.Send(order{}); err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		if err := r.receive(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

// until collects samples until done holds.
func (r *rig) until(ctx context.Context, done func() bool) error {
	for progress, ran := time.Now(), 0; ; time.Sleep(20 * time.Millisecond) {
		if err := r.collect(ctx); err != nil || done() {
			return err
		}
		if len(r.ran) > ran {
			progress, ran = time.Now(), len(r.ran)
		}
		if time.Since(progress) > patience {
			return errors.New("tasks are lost, or nothing runs")
		}
	}
}

// leader returns the executor that was elected last.
func (r *rig) leader() *child {
	return slices.MaxFunc(r.children[1:], func(a, b *child) int { return a.Elected.Compare(b.Elected) })
}

// cpu returns the CPU time so far of etcd, the executors and this process.
func (r *rig) cpu() (used [3]time.Duration) {
	for i, c := range r.children {
		used[min(i, 1)] += c.CPU
	}
	used[2], _ = gauge.Self()
	return used
}

// phase measures work on some number of tasks, which may be none.
func (r *rig) phase(ctx context.Context, name string, tasks int, work func() error) error {
	if err := r.collect(ctx); err != nil {
		return err
	}
	r.taskLag, r.cronLag = nil, nil
	began, before := time.Now(), r.cpu()
	err := work()
	took := time.Since(began)
	if err = errors.Join(err, r.collect(ctx)); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	after := r.cpu()
	fmt.Fprintf(r.out, "%-16s %7.0f tasks/s in %5.1f s; CPU: etcd %.1f s, executors %.1f s, client %.1f s; leader's peak %d MB; cron lag %s\n",
		name, float64(tasks)/took.Seconds(), took.Seconds(),
		(after[0] - before[0]).Seconds(), (after[1] - before[1]).Seconds(), (after[2] - before[2]).Seconds(),
		r.leader().PeakBytes/1e6, spread(r.cronLag))
	return nil
}

func spread(lags []time.Duration) string {
	if len(lags) == 0 {
		return "unknown"
	}
	ms := func(percent int) float64 { return gauge.Percentile(lags, percent).Seconds() * 1000 }
	return fmt.Sprintf("p50 %.1f ms, p99 %.1f ms", ms(50), ms(99))
}
