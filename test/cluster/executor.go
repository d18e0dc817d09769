//go:build unix

package cluster

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shardcron/shardcron/test/check"
	"github.com/shardcron/shardcron/test/proc"
)

// What an executor logs when its lease is in doubt, and when it has ended.
const (
	lapsed    = "cannot renew the lease; cancelled all attempts, and starting none"
	LostLease = "lost the lease; joining again as a new instance"
)

// Executor is a process that runs jobs through the SDK.
type Executor struct {
	Name string

	cluster  *Cluster
	process  *proc.Process[executorOrder]
	stopping bool
	harmed   bool       // it was killed or frozen
	log      []logEntry // guarded by cluster.mu
}

// Vitals is what a process holds on to.
type Vitals struct {
	Goroutines int    `json:"goroutines"`
	Heap       uint64 `json:"heap"`
}

// Vitals has the executor collect its garbage and measure itself.
func (e *Executor) Vitals() Vitals {
	e.cluster.t.Helper()
	n := len(e.Logged(vitals))
	must(e.cluster.t, e.process.Send(executorOrder{}))
	e.AwaitLog(vitals, n+1)
	e.cluster.mu.Lock()
	defer e.cluster.mu.Unlock()
	for _, entry := range slices.Backward(e.log) {
		if entry.Msg == vitals {
			return entry.Vitals
		}
	}
	return Vitals{}
}

// Said reports whether any line of the executor's log has this text.
func (e *Executor) Said(text string) bool {
	e.cluster.mu.Lock()
	defer e.cluster.mu.Unlock()
	return slices.ContainsFunc(e.log, func(entry logEntry) bool { return strings.Contains(entry.line, text) })
}

type logEntry struct {
	Time time.Time `json:"time"`
	Msg  string    `json:"msg"`
	Vitals
	line string
}

// Launch starts an executor from the cluster's present Etcd and Jobs, and
// returns at once.
func (c *Cluster) Launch() *Executor {
	c.t.Helper()
	e := &Executor{Name: fmt.Sprint("executor-", len(c.executors)+1), cluster: c}
	order := executorOrder{Name: e.Name, ConfigFile: filepath.Join(c.dir, e.Name+".yaml"), HoldDir: c.dir}
	must(c.t, os.WriteFile(order.ConfigFile, c.config(), 0o600))
	var err error
	e.process, err = executorRole.Start(order, c.note, e.noteLog)
	must(c.t, err)
	c.executors = append(c.executors, e)
	return e
}

func (e *Executor) noteLog(line string) {
	entry := logEntry{line: line}
	if json.Unmarshal([]byte(line), &entry) != nil {
		// A crash, a data race, or a library that prints unasked.
		e.cluster.t.Errorf("%s: %s", e.Name, line)
	}
	e.cluster.mu.Lock()
	defer e.cluster.mu.Unlock()
	e.log = append(e.log, entry)
}

// Logged returns the times at which the executor logged message.
func (e *Executor) Logged(message string) []time.Time {
	e.cluster.mu.Lock()
	defer e.cluster.mu.Unlock()
	var times []time.Time
	for _, entry := range e.log {
		if entry.Msg == message {
			times = append(times, entry.Time)
		}
	}
	return times
}

// AwaitLog waits until the executor has logged message n times, and returns
// when it did so for the nth time.
func (e *Executor) AwaitLog(message string, n int) time.Time {
	e.cluster.t.Helper()
	e.cluster.Await(e.Name+" logs "+message, func(check.Record) bool { return len(e.Logged(message)) >= n })
	return e.Logged(message)[n-1]
}

// Kill is kill -9. It returns a time just before the signal.
func (e *Executor) Kill() time.Time {
	e.stopping, e.harmed = true, true
	signalled := time.Now()
	e.process.Kill()
	e.amendRunning(func(a *check.Attempt) { a.State, a.End = check.Killed, time.Now() })
	return signalled
}

// Drain asks the executor to shut down, and returns at once.
func (e *Executor) Drain() {
	e.stopping = true
	e.process.Signal(syscall.SIGTERM)
}

// Stop shuts the executor down, and fails the test unless it exits cleanly.
func (e *Executor) Stop() {
	e.cluster.t.Helper()
	e.stopping = true
	if err := e.process.Stop(); err != nil {
		e.cluster.t.Fatalf("%s did not stop cleanly: %v", e.Name, err)
	}
}

// Freeze stops the process where it stands, until thaw.
func (e *Executor) Freeze() (thaw func()) {
	e.harmed = true
	e.process.Signal(syscall.SIGSTOP)
	return func() {
		e.amendRunning(func(a *check.Attempt) { a.Frozen = true })
		e.process.Signal(syscall.SIGCONT)
	}
}

func (e *Executor) amendRunning(amend func(*check.Attempt)) {
	c := e.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, a := range c.record {
		if a.Executor == e.Name && a.State == check.Running {
			amend(&c.record[i])
		}
	}
}

// AwaitCrash waits for a live executor to die by itself, and returns it.
func (c *Cluster) AwaitCrash() (dead *Executor) {
	c.t.Helper()
	c.Await("an executor dies", func(check.Record) bool {
		if i := slices.IndexFunc(c.Live(), (*Executor).exited); i >= 0 {
			dead = c.Live()[i]
		}
		return dead != nil
	})
	dead.Kill()
	return dead
}

// exited reports whether the process has ended.
func (e *Executor) exited() bool {
	select {
	case <-e.process.Done():
		return true
	default:
		return false
	}
}

// Live returns the executors that have not been told to end, oldest first.
func (c *Cluster) Live() []*Executor {
	return slices.DeleteFunc(slices.Clone(c.executors), func(e *Executor) bool { return e.stopping })
}

// Leader waits for a live executor to lead, and returns the one elected last.
func (c *Cluster) Leader() *Executor {
	c.t.Helper()
	var leader *Executor
	c.Await("an executor leads", func(check.Record) bool {
		var elected time.Time
		for _, e := range c.Live() {
			for _, at := range e.Logged("leading") {
				if at.After(elected) {
					leader, elected = e, at
				}
			}
		}
		return leader != nil
	})
	return leader
}

// Follower returns the oldest live executor that does not lead.
func (c *Cluster) Follower() *Executor {
	c.t.Helper()
	leader := c.Leader()
	return slices.DeleteFunc(c.Live(), func(e *Executor) bool { return e == leader })[0]
}
