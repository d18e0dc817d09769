//go:build unix

package main

import (
	"encoding/xml"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestASeriesSkipsWhatIsSettledAndKeepsOtherResults(t *testing.T) {
	file := filepath.Join(t.TempDir(), "results.jsonl")
	if err := saveResults(file, []result{{System: "robfig", Jobs: 2, Shards: 3}, {System: "quartz", Jobs: 2, Shards: 3}}); err != nil {
		t.Fatal(err)
	}
	trials, err := parseSeries([]string{"robfig=2x3,3x3", "elasticjob=1x1"})
	if err != nil {
		t.Fatal(err)
	}

	// No load holds a limit of a nanosecond.
	err = runSeries(t.Context(), settings{Duration: time.Second, Warmup: time.Second, MaxLag: 1}, trials, file, io.Discard)

	if err == nil || !strings.Contains(err.Error(), "elasticjob needs -classpath") {
		t.Errorf("got %v", err)
	}
	got, err := loadResults(file)
	if err != nil || len(got) != 2 || got[0].System != "quartz" || got[1].Jobs != 2 || got[1].Seconds != 1 || got[1].holds() {
		t.Errorf("got %#v, %v", got, err)
	}
}

func TestALoadThatHoldsSettlesOnlySmallerOnesOfItsKind(t *testing.T) {
	held := result{System: "quartz", Jobs: 35, Shards: 10}
	for trial, want := range map[trial]bool{{"quartz", 20, 10}: true, {"quartz", 50, 10}: false, {"quartz", 1, 12}: false, {"robfig", 20, 10}: false} {
		if trial.settledBy(held) != want {
			t.Errorf("%v: want %v", trial, want)
		}
	}
}

func TestAMistypedSeriesIsRefused(t *testing.T) {
	for _, arg := range []string{"quartz", "quarz=1x1", "quartz=1x", "quartz=0x1", "quartz=1x1x1", "quartz=1x1,"} {
		if _, err := parseSeries([]string{arg}); err == nil {
			t.Errorf("%q is accepted", arg)
		}
	}
}

var sampleResults = []result{
	{System: "quartz", Jobs: 1000, Shards: 10, Seconds: 10, Ran: 99_999, P50Ms: 2.25, P99Ms: 1000, Faults: []string{"slow"}, Processes: []process{
		{CPUMs: 400, PeakMB: 900}, {Executor: true, CPUMs: 1600, PeakMB: 70},
	}},
	{System: "quartz", Jobs: 10, Shards: 10, Seconds: 1, Ran: 100, P99Ms: 1},
	{System: "quartz", Jobs: 100, Shards: 10, Seconds: 1, Ran: 1000, P99Ms: 10},
	{System: "elasticjob", Jobs: 1, Shards: 1, Seconds: 1, Faults: []string{"nothing ran"}},
}

func TestTheTableHasARowForEachResult(t *testing.T) {
	got := table(sampleResults)

	const last = "| Quartz, clustered | 1,000 x 10 | no | 99.99% | 2.2 ms | 1,000 ms | 20 ms | 70 MB | 0.00 s |  |\n"
	if !strings.HasSuffix(got, last) || strings.Count(got, "\n") != 2+len(sampleResults) || strings.Contains(got, "NaN") {
		t.Errorf("got:\n%s", got)
	}
}

func TestTheChartPlacesResultsOnLogarithmicAxes(t *testing.T) {
	var svg strings.Builder
	if err := drawChart(&svg, sampleResults); err != nil {
		t.Fatal(err)
	}
	type circle struct {
		X     int    `xml:"cx,attr"`
		Y     int    `xml:"cy,attr"`
		Class string `xml:"class,attr"`
	}
	var got struct {
		Circles []circle `xml:"g>circle"`
	}
	err := xml.Unmarshal([]byte(svg.String()), &got)

	want := []circle{{plotLeft, plotBottom, ""}, {(plotLeft + plotRight) / 2, (2*plotBottom + plotTop) / 3, ""}, {plotRight, plotTop, "paper"}}
	if err != nil || !slices.Equal(got.Circles, want) {
		t.Errorf("got %v, %v; want %v", got.Circles, err, want)
	}
}
