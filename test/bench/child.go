//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shardcron/shardcron/test/gauge"
	"github.com/shardcron/shardcron/test/proc"
)

// A role is what a Go process of the benchmark does. It gets two orders: one to
// start, and, when all are ready, one that names the first fire to measure.
type role = proc.Role[order, message]

func runChild() {
	for _, r := range []role{etcdRole, consoleRole, executorRole, floorRole} {
		r.RunIfChosen()
	}
}

type order struct {
	settings
	window
	Name, Dir, Token string
	Endpoints        []string
	// Peers has the address of each member of an etcd of several, by name.
	Peers map[string]string
}

// A message has one of its fields set.
type message struct {
	// Began says that an executor starts to register its jobs.
	Began time.Time `json:",omitzero"`
	// Ready holds a server's address, or is empty from an executor.
	Ready *string `json:",omitempty"`
	Usage *usage  `json:",omitempty"`
}

// startChild runs this program again, in a role.
func (r *rig) startChild(role role, o order) (*part, error) {
	o.settings, o.Dir = r.settings, r.dir
	p := newPart(o.Name)
	usages := make(chan usage, 1)
	receive := func(m message) {
		if m.Usage != nil {
			usages <- *m.Usage
			return
		}
		p.note(m)
	}
	log := func(line string) {
		if !strings.Contains(line, " level=INFO ") && !strings.Contains(line, errPlanned.Error()) {
			p.log(line)
		}
	}
	process, err := role.Start(o, receive, log)
	if err != nil {
		return nil, err
	}
	p.done, p.kill = process.Done(), process.Kill
	p.measure = func(ctx context.Context, w window) (usage, error) {
		o.window = w
		if err := process.Send(o); err != nil {
			return usage{}, fmt.Errorf("%s: %w", p.name, err)
		}
		return await(ctx, p, usages, time.Until(w.LastCall)+patience)
	}
	r.parts = append(r.parts, p)
	return p, nil
}

// A meter counts the handlers of one process, from when it knows the first fire.
type meter struct{ counter atomic.Pointer[counter] }

func (m *meter) started(job, shard int, fire time.Time, lag time.Duration) {
	if c := m.counter.Load(); c != nil {
		c.add(job, shard, fire, lag)
	}
}

// during adds the handlers that start in the window to what watch measures.
func (m *meter) during(ctx context.Context, s settings, w window, watch func() (usage, error)) (usage, error) {
	c := newCounter(s, w.FirstFire)
	m.counter.Store(c)
	u, err := watch()
	sleepUntil(ctx, w.LastCall)
	u.Tally = c.tally()
	return u, err
}

// serve runs main, and answers the second order. The first failure has to end
// the process, which waiting for both would not.
func (m *meter) serve(ctx context.Context, orders <-chan order, send func(message), main func() error) error {
	failed := make(chan error, 2)
	go func() { failed <- main() }()
	go func() {
		o := <-orders
		u, err := m.during(ctx, o.settings, o.window, func() (usage, error) { return watchSelf(ctx, o) })
		if err != nil {
			failed <- err
			return
		}
		send(message{Usage: &u})
	}()
	return <-failed
}

// watchSelf measures this process while the window is open.
func watchSelf(ctx context.Context, o order) (usage, error) {
	sleepUntil(ctx, o.Opens)
	if o.ProfileDir != "" {
		if err := os.MkdirAll(o.ProfileDir, 0o750); err != nil {
			return usage{}, err
		}
		file, err := os.Create(filepath.Join(o.ProfileDir, o.Name+".prof"))
		if err != nil {
			return usage{}, err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return usage{}, err
		}
		defer pprof.StopCPUProfile()
	}
	return o.watch(ctx, usageOfSelf)
}

// watch takes a reading as the window opens, and one as it closes.
func (w window) watch(ctx context.Context, read func() (usage, error)) (usage, error) {
	sleepUntil(ctx, w.Opens)
	before, beforeErr := read()
	sleepUntil(ctx, w.Closes)
	u, err := read()
	u.CPU -= before.CPU
	return u, errors.Join(beforeErr, err, context.Cause(ctx))
}

func usageOfSelf() (usage, error) {
	cpu, peak := gauge.Self()
	return usage{CPU: cpu, PeakBytes: peak}, nil
}
