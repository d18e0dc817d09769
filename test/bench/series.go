//go:build unix

package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// A trial is one system under one load.
type trial struct {
	system       string
	jobs, shards int
}

// parseSeries reads arguments such as "quartz=1x12,35x10".
func parseSeries(args []string) (trials []trial, err error) {
	for _, arg := range args {
		name, loads, _ := strings.Cut(arg, "=")
		if _, err := findSystem(name); err != nil {
			return nil, err
		}
		for load := range strings.SplitSeq(loads, ",") {
			t := trial{system: name}
			if _, err := fmt.Sscanf(load+"\n", "%dx%d\n", &t.jobs, &t.shards); err != nil || min(t.jobs, t.shards) < 1 {
				return nil, fmt.Errorf("%q is not a list of loads; write it as in %s=1x12,35x10", arg, name)
			}
			trials = append(trials, t)
		}
	}
	return trials, nil
}

// settledBy reports whether a result tells how the trial would end: more such
// jobs have held, or fewer have not. So a list that starts with a guess
// searches up or down from there.
func (t trial) settledBy(r result) bool {
	if r.System != t.system || r.Shards != t.shards {
		return false
	}
	if r.holds() {
		return r.Jobs > t.jobs
	}
	return r.Jobs < t.jobs
}

// runSeries runs the trials in turn, and saves after each. Results of other
// trials stay in the file, so a series can be run in parts.
func runSeries(ctx context.Context, s settings, trials []trial, file string, progress io.Writer) error {
	saved, err := loadResults(file)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	var fresh []result
	var failures []error
	for _, t := range trials {
		if slices.ContainsFunc(fresh, t.settledBy) {
			continue
		}
		s.System, s.Jobs, s.Shards = t.system, t.jobs, t.shards
		r, err := measure(ctx, s)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s=%dx%d: %w", t.system, t.jobs, t.shards, err))
			continue
		}
		fmt.Fprintln(progress, r)
		fresh = append(fresh, r)
		saved = append(slices.DeleteFunc(saved, func(old result) bool {
			return t == trial{old.System, old.Jobs, old.Shards} && old.Variant == r.Variant
		}), r)
		if err := saveResults(file, saved); err != nil {
			return err
		}
	}
	return errors.Join(failures...)
}

// loadResults reads a file with one result on each line.
func loadResults(file string) (results []result, err error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	for line := range strings.Lines(string(data)) {
		var r result
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			return nil, fmt.Errorf("%s, line %d: %w", file, len(results)+1, err)
		}
		results = append(results, r)
	}
	return results, nil
}

func saveResults(file string, results []result) error {
	var data []byte
	for _, r := range results {
		line, err := json.Marshal(r)
		if err != nil {
			return err
		}
		data = append(append(data, line...), '\n')
	}
	return os.WriteFile(file, data, 0o644)
}
