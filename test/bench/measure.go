//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	executors   = 3
	anyPort     = "127.0.0.1:0"
	everySecond = "* * * * * ?"
	// patience bounds each wait, but for the one for registering.
	patience      = time.Minute
	registerLimit = 10 * time.Minute
)

// A window is the measured time.
type window struct {
	// The measured fires are from FirstFire up to, but not including, NextFire.
	FirstFire, NextFire time.Time
	// It opens just before the first fire, so that each measured second holds all the work of one fire.
	Opens, Closes time.Time
	// LastCall is when a shard that has not started counts as missing.
	LastCall time.Time
}

func newWindow(s settings, after time.Time) window {
	first := after.Add(100 * time.Millisecond).Truncate(time.Second).Add(time.Second)
	opens := first.Add(-100 * time.Millisecond)
	return window{
		FirstFire: first, NextFire: first.Add(s.Duration), Opens: opens, Closes: opens.Add(s.Duration), LastCall: first.Add(s.Duration + s.MaxLag),
	}
}

// usage is what one part did while it was measured.
type usage struct {
	CPU       time.Duration
	PeakBytes int64 // over its whole life
	Writes    int64 // etcd only
	Tally     tally // executors only
}

// A part is a server or an executor of the system, seen from the parent.
type part struct {
	name     string
	executor bool
	began    time.Time   // to register its jobs; read it after ready
	ready    chan string // gives a server's address
	done     <-chan struct{}
	kill     func()
	measure  func(context.Context, window) (usage, error)
}

func newPart(name string) *part { return &part{name: name, ready: make(chan string, 1)} }

func (p *part) note(m message) {
	if m.Ready != nil {
		p.ready <- *m.Ready
		return
	}
	p.began = m.Began
}

func (p *part) log(line string) { fmt.Fprintf(os.Stderr, "%s: %s\n", p.name, line) }

// A rig is a system that is being measured.
type rig struct {
	settings
	dir     string
	parts   []*part   // servers first
	began   time.Time // to register
	history *historyReader
}

// startExecutors starts them all at once, and waits until each has registered its jobs.
func (r *rig) startExecutors(ctx context.Context, n int, start func(name string) (*part, error)) error {
	started := make([]*part, n)
	for i := range started {
		p, err := start(fmt.Sprint("executor-", i+1))
		if err != nil {
			return err
		}
		p.executor, started[i] = true, p
	}
	for _, p := range started {
		if _, err := await(ctx, p, p.ready, registerLimit); err != nil {
			return err
		}
	}
	r.began = slices.MinFunc(started, func(a, b *part) int { return a.began.Compare(b.began) }).began
	return nil
}

// measure runs one system under one load.
func measure(ctx context.Context, s settings) (result, error) {
	sys, err := findSystem(s.System)
	if err != nil {
		return result{}, err
	}
	if s.variant != (variant{}) && sys.name != "shardcron" {
		return result{}, fmt.Errorf("%s runs only the plain workload, not this one: %s", sys.name, s.describe())
	}
	s.Warmup = cmp.Or(s.Warmup, sys.warmup+s.longestRun())
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	r := &rig{settings: s}
	if r.dir, err = os.MkdirTemp("", "shardcron-bench-"); err != nil {
		return result{}, err
	}
	defer os.RemoveAll(r.dir)
	defer func() {
		for _, p := range slices.Backward(r.parts) { // servers last, or the others complain
			p.kill()
		}
	}()
	if err := sys.start(ctx, r); err != nil {
		return result{}, err
	}
	registering := time.Since(r.began)
	res, err := r.watch(ctx, newWindow(s, time.Now().Add(s.Warmup)))
	res.RegisterSeconds = round(registering.Seconds())
	return res, err
}

func (r *rig) watch(ctx context.Context, w window) (result, error) {
	usages := make([]usage, len(r.parts))
	var behind time.Duration
	group, groupCtx := errgroup.WithContext(ctx)
	for i, p := range r.parts {
		group.Go(func() (err error) {
			usages[i], err = p.measure(groupCtx, w)
			return err
		})
	}
	if r.history != nil {
		group.Go(func() (err error) {
			behind, err = r.history.behind(groupCtx, w)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return result{}, err
	}
	res := newResult(r.settings, r.parts, usages)
	if r.history != nil {
		found, err := r.history.count(ctx, w, res.Ran, r.longestRun())
		if err != nil {
			return result{}, err
		}
		found.BehindMs, res.History = millis(behind), &found
	}
	res.Faults = res.faults(r.settings)
	return res, nil
}

func await[T any](ctx context.Context, p *part, values <-chan T, limit time.Duration) (value T, err error) {
	select {
	case value = <-values:
		return value, nil
	case <-p.done:
		return value, fmt.Errorf("%s ended early", p.name)
	case <-time.After(limit):
		return value, fmt.Errorf("%s does not answer", p.name)
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

func sleepUntil(ctx context.Context, t time.Time) {
	select {
	case <-time.After(time.Until(t)):
	case <-ctx.Done():
	}
}

var errOutOfTime = errors.New("ran out of time")

// poll asks until the answer is yes or an error.
func poll(ctx context.Context, limit time.Duration, ask func() (bool, error)) error {
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if done, err := ask(); done || err != nil || ctx.Err() != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	return errOutOfTime
}
