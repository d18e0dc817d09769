//go:build unix

package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// resultsOf returns a system's results by rising load, those of the plain workload first.
func resultsOf(sys system, all []result) []result {
	own := slices.DeleteFunc(slices.Clone(all), func(r result) bool { return r.System != sys.name })
	slices.SortFunc(own, func(a, b result) int {
		return cmp.Or(cmp.Compare(a.Variant, b.Variant), a.rate()-b.rate(), a.Jobs-b.Jobs)
	})
	return own
}

// table returns the results in Markdown.
func table(results []result) string {
	var text strings.Builder
	row := func(cells ...string) { fmt.Fprintf(&text, "| %s |\n", strings.Join(cells, " | ")) }
	heads := []string{
		"System", "Jobs x shards", "Holds", "Ran", "Lag p50", "Lag p99", "CPU per 1,000 runs", "Largest executor", "Registering", "History behind",
	}
	row(heads...)
	row(slices.Repeat([]string{"---"}, len(heads))...)
	for _, sys := range systems {
		for _, r := range resultsOf(sys, results) {
			holds, p50, p99, cpu, behind := "no", "", "", "", ""
			if r.holds() {
				holds = "yes"
			}
			if r.Ran > 0 {
				p50, p99, cpu = figure(r.P50Ms)+" ms", figure(r.P99Ms)+" ms", figure(r.cpuPerThousand())+" ms"
			}
			if r.History != nil {
				behind = figure(r.History.BehindMs) + " ms"
			}
			// Rounded down, so that only all is 100%.
			ran := humanize.Ftoa(float64(10000*r.Ran/r.due())/100) + "%"
			row(sys.title, r.load(), holds, ran, p50, p99, cpu,
				fmt.Sprint(r.executorPeakMB(), " MB"), fmt.Sprintf("%.2f s", r.RegisterSeconds), behind)
		}
	}
	return text.String()
}

// figure keeps a decimal only where it matters.
func figure(x float64) string {
	if x < 10 {
		return fmt.Sprintf("%.1f", x)
	}
	return humanize.Comma(int64(math.Round(x)))
}

func (r result) load() string {
	return strings.TrimSuffix(humanize.Comma(int64(r.Jobs))+" x "+humanize.Comma(int64(r.Shards))+", "+r.Variant, ", ")
}

func (r result) executorPeakMB() (peak int64) {
	for _, p := range r.Processes {
		if p.Executor {
			peak = max(peak, p.PeakMB)
		}
	}
	return peak
}
