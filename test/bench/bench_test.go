//go:build unix

package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestMain(m *testing.M) {
	runChild()
	m.Run()
}

func TestATinyLoadIsMeasuredInEveryProcess(t *testing.T) {
	s := settings{
		System: "shardcron", Jobs: 2, Shards: 3, Duration: time.Second, Warmup: time.Second, MaxLag: 2 * time.Second,
		Console: true, ProfileDir: t.TempDir(),
	}
	r, err := measure(t.Context(), s)
	if err != nil {
		t.Fatal(err)
	}
	if r.Faults != nil || !strings.Contains(r.String(), "6 of 6") || r.Processes[0].Writes == 0 || r.History.Succeeded != 6 || r.RegisterSeconds <= 0 {
		t.Errorf("got:\n%v", r)
	}
	for _, p := range r.Processes {
		if p.Executor != (p.Ran == 2) || p.CPUMs <= 0 || p.PeakMB < 1 {
			t.Errorf("the figures of %s are off:\n%v", p.Name, r)
		}
	}
	if profiles, _ := filepath.Glob(filepath.Join(s.ProfileDir, "*.prof")); len(profiles) != 2+executors {
		t.Errorf("got the profiles %v", profiles)
	}
}

func TestEveryVariantAtOnceIsCountedAndRecorded(t *testing.T) {
	const delay = 20 * time.Millisecond
	v := variant{Uneven: true, Stagger: true, WorkMin: time.Millisecond, WorkMax: 10 * time.Millisecond, Fail: 0.5, MoreMembers: 1, Delay: delay}
	r, err := measure(t.Context(), settings{variant: v, System: "shardcron", Jobs: 7, Shards: 2, Duration: time.Second, Warmup: time.Second, MaxLag: 2 * time.Second, Console: true})
	if err != nil {
		t.Fatal(err)
	}
	if !r.holds() || r.Ran != 14 || r.History.Succeeded != 14 || r.Processes[1].Name != "etcd-2" || r.RegisterSeconds < 4*delay.Seconds() {
		t.Errorf("got:\n%v", r)
	}
}

func TestUnevenJobsShareOutTheSameNumberOfShards(t *testing.T) {
	s := settings{variant: variant{Uneven: true}, Jobs: 32, Shards: 10}
	var counts []int
	sum := 0
	for job := range s.Jobs {
		own, before := s.shardsOf(job)
		if before != sum {
			t.Fatalf("job %d has %d shards before it, not %d", job, sum, before)
		}
		counts, sum = append(counts, own), sum+own
	}
	if sum != 320 || slices.Min(counts) != 1 || slices.Max(counts) != 28 {
		t.Errorf("got %v", counts)
	}
}

func TestTheVerdictNamesEachWayThatALoadFails(t *testing.T) {
	s := settings{Jobs: 1, Shards: 3, Duration: time.Second, MaxLag: time.Second, MaxMemoryMB: 100}
	fire := time.Unix(100, 0)
	a, b := newCounter(s, fire), newCounter(s, fire)
	a.add(0, 0, fire, time.Millisecond)
	b.add(0, 0, fire, 2*time.Second)
	b.add(0, 1, fire.Add(-time.Second), 0) // before the measured time
	b.add(0, 2, fire.Add(time.Second), 0)  // after it
	r := newResult(s,
		[]*part{{name: "store"}, {name: "a", executor: true}, {name: "b", executor: true}},
		[]usage{{PeakBytes: 200 * megabyte}, {Tally: a.tally()}, {Tally: b.tally(), PeakBytes: 101 * megabyte}})
	r.History = &history{BehindMs: 10_000}

	got := r.faults(s)

	want := []string{
		"2 shard runs did not start", "1 starts were duplicates", "p99 lag is over 1s", "b's memory is over 100 MB",
		"the history has 0 of 1 shard runs, and 0 gaps", "the history is 10s or more behind",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestLagIsRoundedUpByAFewPercentAtMost(t *testing.T) {
	for lag := time.Microsecond; lag < time.Hour; lag += lag / 50 {
		if got := ceilingOf(bucketOf(lag)); got < lag || got > lag+lag/perOctave+time.Microsecond {
			t.Fatalf("%v is counted as %v", lag, got)
		}
	}
}
