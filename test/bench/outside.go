//go:build unix

package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/prometheus/procfs"
)

const (
	postgresVariable = "SHARDCRON_TEST_POSTGRES"
	// tick is the unit of CPU time in /proc.
	tick = 10 * time.Millisecond
)

// createDatabase makes an empty database, and a part that stands for its server.
func (r *rig) createDatabase(ctx context.Context) (*pgx.ConnConfig, error) {
	url := os.Getenv(postgresVariable)
	if url == "" {
		return nil, fmt.Errorf("%s needs a PostgreSQL on this machine: set %s, or run it under .ci/with-postgres", r.System, postgresVariable)
	}
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	db, p := conn.Config(), newPart("postgres")
	db.Database = "bench_" + strings.ToLower(rand.Text())
	p.kill = func() {
		ctx := context.WithoutCancel(ctx)
		_, err := conn.Exec(ctx, "DROP DATABASE IF EXISTS "+db.Database+" WITH (FORCE)")
		if err := errors.Join(err, conn.Close(ctx)); err != nil {
			p.log(err.Error())
		}
	}
	p.measure = func(ctx context.Context, w window) (usage, error) {
		backend, err := statOf(int(conn.PgConn().PID()))
		if err != nil {
			return usage{}, fmt.Errorf("PostgreSQL must run on this machine: %w", err)
		}
		return watchTree(ctx, w, backend.PPID)
	}
	r.parts = append(r.parts, p)
	_, err = conn.Exec(ctx, "CREATE DATABASE "+db.Database)
	return db, err
}

func statOf(pid int) (procfs.ProcStat, error) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return procfs.ProcStat{}, err
	}
	return p.Stat()
}

// watchTree measures another process and its children. It needs Linux's /proc.
func watchTree(ctx context.Context, w window, pid int) (usage, error) {
	u, err := w.watch(ctx, func() (u usage, err error) {
		err = eachInTree(pid, func(_ procfs.Proc, s procfs.ProcStat) {
			u.CPU += time.Duration(int(s.UTime+s.STime)+s.CUTime+s.CSTime) * tick
		})
		return u, err
	})
	if err != nil {
		return usage{}, err
	}
	// The peaks of several processes would count their shared pages many times. For those, take their shares as they are now.
	var shares, peak uint64
	err = eachInTree(pid, func(p procfs.Proc, _ procfs.ProcStat) {
		memory, _ := p.ProcSMapsRollup() // a process that has just ended has none
		status, _ := p.NewStatus()
		shares, peak = shares+memory.Pss, max(peak, status.VmHWM)
	})
	u.PeakBytes = int64(max(shares, peak))
	return u, err
}

func eachInTree(pid int, visit func(procfs.Proc, procfs.ProcStat)) error {
	all, err := procfs.AllProcs()
	if err != nil {
		return err
	}
	err = fmt.Errorf("process %d has ended", pid)
	for _, p := range all {
		if s, statErr := p.Stat(); statErr == nil && (s.PID == pid || s.PPID == pid) {
			visit(p, s)
			err = nil
		}
	}
	return err
}
