//go:build unix

package main

import (
	"bytes"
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
	variant
	System           string
	Jobs, Shards     int
	Duration, Warmup time.Duration
	MaxLag           time.Duration
	MaxMemoryMB      int64
	Console          bool
	ProfileDir       string
	ClassPath        string
}

type output struct {
	asJSON      bool
	data, chart string
}

func main() {
	runChild()

	var s settings
	flag.StringVar(&s.System, "system", "shardcron", "one of "+systemNames())
	flag.IntVar(&s.Jobs, "jobs", 1000, "number of jobs")
	flag.IntVar(&s.Shards, "shards", 10, "shards of each job")
	flag.DurationVar(&s.Duration, "duration", 20*time.Second, "how long to measure, in whole seconds")
	flag.DurationVar(&s.Warmup, "warmup", 0, "time between registering and measuring (default 2s, or 8s for Java)")
	flag.DurationVar(&s.MaxLag, "max-lag", time.Second, "limit on p99 start lag")
	flag.Int64Var(&s.MaxMemoryMB, "max-memory", 0, "limit on each executor's peak memory, in `MB` (default none)")
	flag.BoolVar(&s.Console, "console", true, "run shardcron with a console that records history")
	flag.StringVar(&s.ProfileDir, "cpuprofile", "", "write each Go process's CPU profile to this `folder`")
	flag.StringVar(&s.ClassPath, "classpath", "", "the `jars` of ElasticJob or Quartz, and of what they depend on")
	s.addFlags()
	var o output
	flag.BoolVar(&o.asJSON, "json", false, "print a single result as JSON")
	flag.StringVar(&o.data, "data", "", "keep the results of a series in this `file`, and print them as a Markdown table")
	flag.StringVar(&o.chart, "chart", "", "draw the results of -data in this SVG `file`")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "Usage: bench [FLAGS]\n       bench -data FILE [FLAGS] [SYSTEM=JOBSxSHARDS,...]...")
		flag.PrintDefaults()
	}
	flag.Parse()

	if err := run(s, o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(s settings, o output, series []string) error {
	switch {
	case o.data == "" && (len(series) > 0 || o.chart != ""):
		return errors.New("a series or a chart needs -data; see -help")
	case s.Jobs < 1 || s.Shards < 1:
		return errors.New("-jobs and -shards must be 1 or more")
	case s.Duration < time.Second || s.Duration%time.Second != 0:
		return errors.New("-duration must be whole seconds, such as 20s")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if o.data == "" {
		return runOne(ctx, s, o)
	}
	trials, err := parseSeries(series)
	if err != nil {
		return err
	}
	// A trial that fails leaves the others worth showing.
	return errors.Join(runSeries(ctx, s, trials, o.data, os.Stderr), report(o))
}

func runOne(ctx context.Context, s settings, o output) error {
	r, err := measure(ctx, s)
	if err != nil {
		return err
	}
	if o.asJSON {
		err = json.NewEncoder(os.Stdout).Encode(r)
	} else {
		fmt.Print(r)
	}
	if !r.holds() {
		return errors.New("the load does not hold")
	}
	return err
}

func report(o output) error {
	results, err := loadResults(o.data)
	if err != nil {
		return err
	}
	fmt.Print(table(results))
	if o.chart == "" {
		return nil
	}
	var svg bytes.Buffer
	if err := drawChart(&svg, results); err != nil {
		return err
	}
	return os.WriteFile(o.chart, svg.Bytes(), 0o644)
}
