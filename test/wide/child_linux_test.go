package wide

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/pprof"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/shardcron/shardcron/internal/devetcd"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/test/gauge"
	"github.com/shardcron/shardcron/test/proc"
)

const app = "wide"

var (
	// etcdRole takes a data folder, and sends its endpoint.
	etcdRole = proc.Role[string, string]{Name: "etcd", Main: runEtcd}
	// executorRole answers each order after the first with its usage.
	executorRole = proc.Role[setup, news]{Name: "executor", Main: runExecutors}
)

func TestMain(m *testing.M) {
	etcdRole.RunIfChosen()
	executorRole.RunIfChosen()
	m.Run()
}

func runEtcd(ctx context.Context, dirs <-chan string, send func(string)) error {
	server, err := devetcd.Start(ctx, devetcd.Config{Dir: <-dirs, Listen: "127.0.0.1:0"})
	if err != nil {
		return err
	}
	send(server.Endpoint())
	return <-server.Err()
}

// setup says what a process of executors runs.
type setup struct {
	Endpoint, Name string
	// Instances is how many executors the process holds; 0 means one.
	Instances    int
	Jobs, Shards int
	// Cron is the schedule of all jobs. By default each has its own, and none is due.
	Cron string
	// File, if set, has the jobs in place of the fields above.
	File string
	// Late has the jobs registered once the executor leads.
	Late bool
	// Profiles, if set, is a folder for a CPU profile of each stretch between two usages.
	Profiles string
}

func jobName(i int) string { return fmt.Sprint("job-", i) }

func (s setup) job(i int) sdk.Job {
	j := sdk.Job{Name: jobName(i), Shards: s.Shards, Cron: s.Cron, Param: fmt.Sprint("tenant=", i)}
	if j.Cron == "" {
		j.Cron = fmt.Sprintf("%d %d %d 1 1 ? 2099", i%60, i/60%60, i/3600%24)
	}
	return j
}

// news has one of its fields set.
type news struct {
	// Began is when the process set about its jobs.
	Began time.Time
	// Handled is when the handler of a run with the parameter tell started.
	Handled time.Time
	Usage   *usage
}

const tell = "tell"

// usage is what a process has done since it was last asked.
type usage struct {
	CPU      time.Duration
	Resident int64 // bytes, at the end
	Attempts int
	WorstLag time.Duration
	// Skipped counts the leader's skips of a fire, or of some of its shards. Those have no lag.
	Skipped int64
}

// child is the inside of a process of executors.
type child struct {
	setup
	send func(news)

	mu    sync.Mutex
	used  usage
	spent time.Duration // of CPU, when last asked
}

func runExecutors(ctx context.Context, orders <-chan setup, send func(news)) error {
	c := &child{setup: <-orders, send: send}
	group, ctx := errgroup.WithContext(ctx)
	for i := range max(c.Instances, 1) {
		group.Go(func() error { return c.run(ctx, i) })
	}
	done := make(chan error)
	go func() { done <- group.Wait() }()
	for stretch, over := 0, false; !over; stretch++ {
		var profile bytes.Buffer
		var err error
		if c.Profiles != "" {
			err = pprof.StartCPUProfile(&profile)
		}
		select {
		case failure := <-done:
			over, err = true, errors.Join(err, failure)
		case <-orders:
		}
		if pprof.StopCPUProfile(); c.Profiles != "" {
			err = errors.Join(err, os.WriteFile(filepath.Join(c.Profiles, fmt.Sprintf("%s.%d.prof", c.Name, stretch)), profile.Bytes(), 0o600))
		}
		if err := errors.Join(err, c.sendUsage()); err != nil {
			return err
		}
	}
	return nil
}

func (c *child) run(ctx context.Context, instance int) (err error) {
	begin := func() {
		if instance == 0 {
			c.send(news{Began: time.Now()})
		}
	}
	if !c.Late {
		begin()
	}
	cfg := sdk.Config{App: app}
	if c.File != "" {
		if cfg, err = sdk.LoadConfig(c.File); err != nil {
			return err
		}
	}
	cfg.Name, cfg.Endpoints = fmt.Sprint(c.Name, "-", instance), []string{c.Endpoint}
	cfg.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	leads := make(chan struct{})
	markLeading := sync.OnceFunc(func() { close(leads) })
	cfg.Listeners.Leadership = func(bool) { markLeading() }
	cfg.Listeners.Skipped = c.noteSkip
	executor, err := sdk.New(cfg)
	if err != nil {
		return err
	}
	if !c.Late {
		if err := c.register(executor); err != nil {
			return err
		}
		return executor.Run(ctx)
	}
	go func() {
		<-leads
		begin()
		if err := c.register(executor); err != nil {
			panic(err)
		}
	}()
	return executor.Run(ctx)
}

func (c *child) register(executor *sdk.Executor) error {
	for i := range c.Jobs {
		if err := executor.Register(c.job(i), sdk.Simple(c.handle)); err != nil {
			return err
		}
	}
	return nil
}

func (c *child) handle(_ context.Context, s sdk.Shard) error {
	now := time.Now()
	if s.Param == tell {
		c.send(news{Handled: now})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used.Attempts, c.used.WorstLag = c.used.Attempts+1, max(c.used.WorstLag, now.Sub(s.FireTime))
	return nil
}

func (c *child) noteSkip(s sdk.Skip) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.used.Skipped += s.Count
}

func (c *child) sendUsage() error {
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	stat, err := self.Stat()
	if err != nil {
		return err
	}
	spent, _ := gauge.Self()
	c.mu.Lock()
	defer c.mu.Unlock()
	u := c.used
	u.CPU, u.Resident = spent-c.spent, int64(stat.ResidentMemory())
	c.used, c.spent = usage{}, spent
	c.send(news{Usage: &u})
	return nil
}
