//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

type settings struct {
	System           string
	Jobs, Shards     int
	Duration, Warmup time.Duration
	MaxLag           time.Duration
	MaxMemoryMB      int64
	Console          bool
	ProfileDir       string
}

func main() {
	runChild()

	var s settings
	flag.StringVar(&s.System, "system", "shardcron", "one of "+systemNames())
	flag.IntVar(&s.Jobs, "jobs", 1000, "number of jobs")
	flag.IntVar(&s.Shards, "shards", 10, "shards of each job")
	flag.DurationVar(&s.Duration, "duration", 20*time.Second, "how long to measure, in whole seconds")
	flag.DurationVar(&s.Warmup, "warmup", 0, "time between registering and measuring (default 2s)")
	flag.DurationVar(&s.MaxLag, "max-lag", time.Second, "limit on p99 start lag")
	flag.Int64Var(&s.MaxMemoryMB, "max-memory", 0, "limit on each executor's peak memory, in `MB` (default none)")
	flag.BoolVar(&s.Console, "console", true, "run shardcron with a console that records history")
	flag.StringVar(&s.ProfileDir, "cpuprofile", "", "write each Go process's CPU profile to this `folder`")
	asJSON := flag.Bool("json", false, "print the result as JSON")
	flag.Parse()

	if err := run(s, *asJSON); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(s settings, asJSON bool) error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see -help", flag.Arg(0))
	case s.Jobs < 1 || s.Shards < 1:
		return errors.New("-jobs and -shards must be 1 or more")
	case s.Duration < time.Second || s.Duration%time.Second != 0:
		return errors.New("-duration must be whole seconds, such as 20s")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	r, err := measure(ctx, s)
	if err != nil {
		return err
	}
	if asJSON {
		err = json.NewEncoder(os.Stdout).Encode(r)
	} else {
		fmt.Print(r)
	}
	if len(r.Faults) > 0 {
		return errors.New("the load does not hold")
	}
	return err
}
