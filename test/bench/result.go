//go:build unix

package main

import (
	"fmt"
	"math"
	"strings"
	"time"
)

const (
	minShare = 0.999
	megabyte = 1_000_000
)

// A result is the figures of one system under one load.
type result struct {
	System          string    `json:"system"`
	Jobs            int       `json:"jobs"`
	Shards          int       `json:"shards"`
	Variant         string    `json:"variant,omitempty"`
	Seconds         int       `json:"seconds"`
	WarmupSeconds   float64   `json:"warmup_seconds"`
	RegisterSeconds float64   `json:"register_seconds"`
	Ran             int       `json:"ran"`
	Duplicates      int       `json:"duplicates"`
	P50Ms           float64   `json:"lag_p50_ms"`
	P99Ms           float64   `json:"lag_p99_ms"`
	MaxMs           float64   `json:"lag_max_ms"`
	Processes       []process `json:"processes"`
	History         *history  `json:"history,omitempty"`
	// Faults says in what ways the load did not hold.
	Faults []string `json:"faults,omitempty"`
}

type process struct {
	Name     string  `json:"name"`
	Executor bool    `json:"executor,omitempty"`
	CPUMs    float64 `json:"cpu_ms"`
	PeakMB   int64   `json:"peak_mb"`
	Ran      int     `json:"ran,omitempty"`
	Writes   int64   `json:"writes,omitempty"`
}

func newResult(s settings, parts []*part, usages []usage) result {
	r := result{
		System: s.System, Jobs: s.Jobs, Shards: s.Shards, Variant: s.describe(),
		Seconds: int(s.Duration / time.Second), WarmupSeconds: s.Warmup.Seconds(),
	}
	var total tally
	for i, u := range usages {
		total.merge(u.Tally)
		r.Processes = append(r.Processes, process{
			Name: parts[i].name, Executor: parts[i].executor, CPUMs: millis(u.CPU), PeakMB: u.PeakBytes / megabyte, Ran: u.Tally.ran(), Writes: u.Writes,
		})
	}
	r.Ran, r.Duplicates = total.ran(), total.starts()-total.ran()
	r.P50Ms, r.P99Ms, r.MaxMs = millis(total.lag(0.5)), millis(total.lag(0.99)), millis(total.lag(1))
	return r
}

func millis(d time.Duration) float64 { return round(1000 * d.Seconds()) }

func round(x float64) float64 { return math.Round(1000*x) / 1000 }

func (r result) holds() bool { return len(r.Faults) == 0 }

// rate is the shard runs that are due each second.
func (r result) rate() int { return r.Jobs * r.Shards }

func (r result) due() int { return r.rate() * r.Seconds }

func (r result) share() float64 { return float64(r.Ran) / float64(r.due()) }

// cpuPerThousand is the milliseconds that all processes spent on 1,000 shard runs.
func (r result) cpuPerThousand() (ms float64) {
	for _, p := range r.Processes {
		ms += p.CPUMs
	}
	return 1000 * ms / float64(r.Ran)
}

func (r result) faults(limits settings) (faults []string) {
	add := func(format string, args ...any) { faults = append(faults, fmt.Sprintf(format, args...)) }
	if r.share() < minShare {
		add("%d shard runs did not start", r.due()-r.Ran)
	}
	if r.Duplicates > 0 {
		add("%d starts were duplicates", r.Duplicates)
	}
	if r.P99Ms > millis(limits.MaxLag) {
		add("p99 lag is over %v", limits.MaxLag)
	}
	for _, p := range r.Processes {
		if p.Executor && limits.MaxMemoryMB > 0 && p.PeakMB > limits.MaxMemoryMB {
			add("%s's memory is over %d MB", p.Name, limits.MaxMemoryMB)
		}
	}
	if h := r.History; h != nil && (h.Succeeded < r.Ran || h.Gaps > 0) {
		add("the history has %d of %d shard runs, and %d gaps", h.Succeeded, r.Ran, h.Gaps)
	}
	if h := r.History; h != nil && h.BehindMs >= millis(behindLimit) {
		add("the history is %v or more behind", behindLimit)
	}
	return faults
}

func (r result) String() string {
	var text strings.Builder
	row := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-20s%s\n", label, fmt.Sprintf(format, args...))
	}
	row("load", "%s, %s, every second for %d s", r.System, r.load(), r.Seconds)
	row("registering", "%.2f s", r.RegisterSeconds)
	row("ran", "%d of %d (%.3f%%)", r.Ran, r.due(), 100*r.share())
	row("duplicates", "%d", r.Duplicates)
	if r.Ran > 0 {
		row("start lag", "p50 %.1f ms, p99 %.1f ms, max %.1f ms", r.P50Ms, r.P99Ms, r.MaxMs)
		row("CPU per 1,000 runs", "%.1f ms, over all processes", r.cpuPerThousand())
	}
	if h := r.History; h != nil {
		row("history", "%d shard runs, %d gaps, %.0f ms behind", h.Succeeded, h.Gaps, h.BehindMs)
	}
	for _, p := range r.Processes {
		var work string
		switch {
		case p.Executor:
			work = fmt.Sprintf(", %d runs", p.Ran)
		case p.Writes > 0:
			work = fmt.Sprintf(", %.1f writing transactions a second", float64(p.Writes)/float64(r.Seconds))
		}
		row(p.Name, "peak memory %d MB, CPU %.2f s%s", p.PeakMB, p.CPUMs/1000, work)
	}
	if r.holds() {
		return text.String() + "The load holds.\n"
	}
	return text.String() + "The load does not hold: " + strings.Join(r.Faults, "; ") + ".\n"
}
