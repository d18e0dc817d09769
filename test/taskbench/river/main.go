package main

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
	"golang.org/x/sync/errgroup"
)

const (
	urlVariable = "SHARDCRON_TEST_POSTGRES"
	processes   = 3
	// patience is how long the benchmark may make no progress.
	patience = time.Minute
)

type benchmark struct {
	tasks, batch, callers, payload int
	unique                         bool

	client *river.Client[pgx.Tx]
	keys   int         // used so far
	lines  chan string // from the workers
	ran    map[string]bool
}

func main() {
	b := benchmark{lines: make(chan string, 10_000), ran: map[string]bool{}}
	flag.IntVar(&b.tasks, "tasks", 200_000, "tasks in each phase")
	flag.IntVar(&b.batch, "batch", 1000, "tasks in one insert")
	flag.IntVar(&b.callers, "callers", 4, "inserts at once")
	flag.IntVar(&b.payload, "payload", 64, "bytes in each payload")
	flag.BoolVar(&b.unique, "unique", false, "make keys unique, as shardcron's are")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "river:", err)
		os.Exit(1)
	}
}

func (b *benchmark) run(ctx context.Context) (err error) {
	if min(b.tasks, b.batch, b.callers) < 1 || b.payload < 0 {
		return errors.New("-tasks, -batch and -callers must be 1 or more, and -payload 0 or more")
	}
	if os.Getenv(urlVariable) == "" {
		return fmt.Errorf("set %s to the URL of a PostgreSQL, or run this under .ci/with-postgres", urlVariable)
	}
	cfg, err := pgxpool.ParseConfig(os.Getenv(urlVariable))
	if err != nil {
		return err
	}
	cfg.MaxConns = int32(max(b.callers, 10))
	pool, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return err
	}
	if schema := os.Getenv(schemaVariable); schema != "" {
		return work(ctx, pool, schema)
	}

	schema := "bench_" + strings.ToLower(rand.Text())
	if _, err := pool.Exec(ctx, "CREATE SCHEMA "+schema); err != nil {
		return err
	}
	defer func() {
		_, dropErr := pool.Exec(context.WithoutCancel(ctx), "DROP SCHEMA "+schema+" CASCADE")
		err = errors.Join(err, dropErr)
	}()
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: schema})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	if b.client, err = river.NewClient(riverpgxv5.New(pool), &river.Config{Schema: schema}); err != nil {
		return err
	}
	for range processes {
		stop, err := b.startWorker(ctx, schema)
		if err != nil {
			return err
		}
		defer stop()
	}
	return b.runPhases(ctx, func() error {
		_, err := pool.Exec(ctx, "ANALYZE "+schema+".river_job")
		return err
	})
}

func (b *benchmark) startWorker(ctx context.Context, schema string) (stop func(), err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env, cmd.Stderr = append(os.Environ(), schemaVariable+"="+schema), os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	stop = func() { _, _ = stdin.Close(), cmd.Wait() } // a worker reports its own failure
	lines := bufio.NewScanner(stdout)
	if !lines.Scan() || lines.Text() != readyLine {
		stop()
		return nil, errors.New("a worker did not start")
	}
	go func() {
		for lines.Scan() {
			b.lines <- lines.Text()
		}
	}()
	return stop, nil
}

func (b *benchmark) runPhases(ctx context.Context, analyze func() error) error {
	for _, p := range []struct {
		name string
		// before is not timed.
		before, work func() error
	}{
		{"enqueue", func() error { return b.client.QueuePause(ctx, river.QueueDefault, nil) }, func() error { return b.enqueue(ctx, time.Time{}) }},
		{"run", analyze, func() error {
			return b.awaitRuns(ctx, b.tasks, func(ctx context.Context) error { return b.client.QueueResume(ctx, river.QueueDefault, nil) })
		}},
		{"enqueue and run", analyze, func() error {
			return b.awaitRuns(ctx, 2*b.tasks, func(ctx context.Context) error { return b.enqueue(ctx, time.Time{}) })
		}},
		{"enqueue ahead", analyze, func() error { return b.enqueue(ctx, time.Now().Add(time.Hour)) }},
	} {
		if err := p.before(); err != nil {
			return err
		}
		began := time.Now()
		if err := p.work(); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		took := time.Since(began).Seconds()
		fmt.Printf("%-16s %7.0f tasks/s in %5.1f s\n", p.name, float64(b.tasks)/took, took)
	}
	return nil
}

// enqueue adds a phase's tasks. With no time they are available at once, and spare River its scheduler.
func (b *benchmark) enqueue(ctx context.Context, due time.Time) error {
	callers, ctx := errgroup.WithContext(ctx)
	callers.SetLimit(b.callers)
	payload := strings.Repeat("x", b.payload)
	opts := &river.InsertOpts{ScheduledAt: due, UniqueOpts: river.UniqueOpts{ByArgs: b.unique}}
	for left := b.tasks; left > 0 && ctx.Err() == nil; left -= b.batch {
		batch := make([]river.InsertManyParams, min(left, b.batch))
		for i := range batch {
			batch[i] = river.InsertManyParams{Args: task{b.keys, payload}, InsertOpts: opts}
			b.keys++
		}
		callers.Go(func() (err error) {
			// COPY cannot skip a repeated key, and gains nothing for one row.
			if b.unique || b.batch == 1 {
				_, err = b.client.InsertMany(ctx, batch)
			} else {
				_, err = b.client.InsertManyFast(ctx, batch)
			}
			return err
		})
	}
	return callers.Wait()
}

// awaitRuns calls cause, and meanwhile counts starts until there have been so many in all.
func (b *benchmark) awaitRuns(ctx context.Context, total int, cause func(context.Context) error) error {
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return cause(ctx) })
	both.Go(func() error {
		for silence := time.NewTimer(patience); len(b.ran) < total; silence.Reset(patience) {
			select {
			case key := <-b.lines:
				if b.ran[key] {
					return fmt.Errorf("a worker has printed %q twice", key)
				}
				b.ran[key] = true
			case <-silence.C:
				return errors.New("tasks are lost, or nothing runs")
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		}
		return nil
	})
	return both.Wait()
}
