package worker_test

import (
	"math"
	"testing"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/worker"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	largestPayload = 64 << 10
	// largestReport leaves a margin under etcd's 1.5 MiB.
	largestReport = 1 << 20
)

func dispatched(d *storepb.Dispatch) *storepb.Inbox {
	return &storepb.Inbox{Dispatches: []*storepb.Dispatch{d}}
}

func beginSplit(t *testing.T, w *worker.Worker) *worker.Attempt {
	t.Helper()
	split := w.Take(1, dispatched(&storepb.Dispatch{Job: "count", Chunk: lanes.ListenerChunk, Lanes: lanes.Split, Token: 1}))
	begin(t, w, at(1), split...)
	return split[0]
}

// followPieces checks that a report goes on from the payloads seen so far, and counts on.
func followPieces(r *rapid.T, report *storepb.Report, sizes []int, seen int) int {
	for _, piece := range report.GetSubtasks() {
		for _, item := range piece.Payloads.Items {
			if int(item.Shard) != seen || len(item.Data) != sizes[seen] || item.Shard/lanes.Width != piece.Payloads.Items[0].Shard/lanes.Width {
				r.Fatalf("payload %d came as %d, or in another chunk's piece", seen, item.Shard)
			}
			seen++
		}
	}
	return seen
}

func TestPayloadsAreReportedInOrderByChunkAndBeforeTheirCount(t *testing.T) {
	zeros := make([]byte, largestPayload)
	rapid.Check(t, func(r *rapid.T) {
		w := newWorker()
		split := beginSplit(t, w)
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 1000, largestPayload}), rapid.IntRange(0, 200).Draw(r, "least"), 200).Draw(r, "sizes")
		seen, counted := 0, false
		take := func() bool {
			report := w.NextReport()
			if size := proto.Size(report); size > largestReport {
				r.Fatalf("a report has %d bytes", size)
			}
			seen = followPieces(r, report, sizes, seen)
			for _, results := range report.GetResults() {
				if counted = true; seen != len(sizes) || int(results.Attempts[0].Subtasks) != seen {
					r.Fatalf("the count %d came after %d payloads of %d", results.Attempts[0].Subtasks, seen, len(sizes))
				}
			}
			return report != nil
		}
		for _, size := range sizes {
			if split.Emit(zeros[:size]); rapid.IntRange(0, 50).Draw(r, "report") == 50 {
				take()
			}
		}
		w.End(split, at(2), worker.Return{Ending: succeeded})
		for take() {
			continue
		}
		if !counted {
			r.Fatal("the split's result never came")
		}
	})
}

// emitUntilAhead returns the channel that the split is told to wait for.
func emitUntilAhead(t *testing.T, split *worker.Attempt) <-chan struct{} {
	t.Helper()
	for range 16 {
		if room, _ := split.Emit(make([]byte, largestPayload)); room != nil {
			return room
		}
	}
	t.Fatal("a split may get over 1 MiB ahead of the reports")
	return nil
}

func TestASplitThatIsAheadWaitsAndHoldsUpNoOtherResult(t *testing.T) {
	w := newWorker()
	room := emitUntilAhead(t, beginSplit(t, w))
	other := w.Take(2, inbox(100, 1))
	begin(t, w, at(1), other...)
	w.End(other[0], at(2), worker.Return{Ending: succeeded})
	select {
	case <-room:
		t.Fatal("there is room before anything has been reported")
	default:
	}
	wantReport(t, w, false, succeeded)
	select {
	case <-room:
	default:
		t.Fatal("a report has made no room")
	}
}

func TestAFailedSplitSendsNoMorePayloads(t *testing.T) {
	w := newWorker()
	split := beginSplit(t, w)
	emitUntilAhead(t, split)
	result, _ := w.End(split, at(2), worker.Return{Ending: storepb.Ending_ENDING_FAILED})
	if _, ok := split.Emit([]byte("late")); ok {
		t.Error("a payload was taken after the end")
	}
	if report := w.NextReport(); len(report.Subtasks) > 0 || len(report.Results) != 1 || result.Subtasks != 0 {
		t.Errorf("reported %d pieces, %d results and a count of %d; want the failure alone", len(report.Subtasks), len(report.Results), result.Subtasks)
	}
}

func TestAnOutputIsReportedOnlyIfItIsWantedAndTheAttemptSucceeds(t *testing.T) {
	for _, c := range []struct {
		keep   bool
		ending storepb.Ending
		want   string
	}{{true, succeeded, "second"}, {false, succeeded, ""}, {true, storepb.Ending_ENDING_FAILED, ""}} {
		w := newWorker()
		a := w.Take(1, dispatched(&storepb.Dispatch{Lanes: 1, KeepOutput: c.keep}))[0]
		begin(t, w, at(1), a)
		a.SetOutput([]byte("first"))
		a.SetOutput([]byte("second"))
		w.End(a, at(2), worker.Return{Ending: c.ending})
		a.SetOutput([]byte("late"))
		if got := w.NextReport().Results[0].Attempts[0].Output; string(got) != c.want {
			t.Errorf("%+v: reported %q", c, got)
		}
	}
}

func TestTheLargestOutputsAreSpreadOverReports(t *testing.T) {
	w := newWorker()
	for _, a := range w.Take(1, dispatched(&storepb.Dispatch{Lanes: math.MaxUint64, KeepOutput: true})) {
		begin(t, w, at(1), a)
		a.SetOutput(make([]byte, largestPayload))
		w.End(a, at(2), worker.Return{Ending: succeeded})
	}
	for report := w.NextReport(); report != nil; report = w.NextReport() {
		if size := proto.Size(report); size > largestReport {
			t.Fatalf("a report has %d bytes", size)
		}
		w.Reported(report)
	}
	if !w.Settled() {
		t.Error("some results were never reported")
	}
}

func TestASplitAndAReduceWaitForRoomButAListenerDoesNot(t *testing.T) {
	for call, want := range map[uint64]int{lanes.Split: 0, lanes.Reduce: 0, lanes.BeforeRun: 1, lanes.AfterRun: 1} {
		w := newWorker()
		w.Limit(1, func(string) bool { return true })
		w.Take(1, inbox(100, 1))
		if got := len(w.Take(2, dispatched(&storepb.Dispatch{Chunk: lanes.ListenerChunk, Lanes: call, Token: 200}))); got != want {
			t.Errorf("lanes %b: %d attempts start on a full instance, want %d", call, got, want)
		}
	}
}

func TestEachLaneHasItsOwnTask(t *testing.T) {
	tasks := []*storepb.Task{{Key: "a", Due: 5}, {Key: "b", Due: 7, Attempts: 2}}
	got := newWorker().Take(1, dispatched(&storepb.Dispatch{Lanes: 0b1010, Token: 40, Attempt: 1, FireTime: 1, Tasks: tasks}))
	if a, b := got[0], got[1]; a.Task().Key != "a" || a.Number() != 1 || b.Task().Key != "b" || b.Number() != 3 || b.Due() != 7 {
		t.Errorf("got %v as attempt %d, and %v as attempt %d", a.Task(), a.Number(), b.Task(), b.Number())
	}
}
