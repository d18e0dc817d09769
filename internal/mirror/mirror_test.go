package mirror

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"

	"github.com/shardcron/shardcron/internal/lanes"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

func entry(kind storepb.Kind, job string, index uint64, record proto.Message) *storepb.Entry {
	value, _ := proto.Marshal(record)
	return &storepb.Entry{Kind: kind, Job: job, Index: index, Value: value}
}

func pack(entries ...*storepb.Entry) store.Event {
	return store.PackWritten{Pack: &storepb.Pack{Entries: entries}}
}

func joined(id store.InstanceID, name string, jobs ...string) store.Event {
	var declarations []*storepb.Declaration
	for _, job := range jobs {
		declarations = append(declarations, &storepb.Declaration{Name: job})
	}
	catalog, _ := store.EncodeCatalog(declarations)
	return store.InstanceSet{ID: id, Instance: &storepb.Instance{Name: name, Catalog: catalog}}
}

func mirrorOf(events ...store.Event) *Mirror {
	m := New("app", &Signal{})
	m.apply(store.Observation{Events: events, Fresh: true})
	return m
}

func TestShardsShowWhereWorkReallyIs(t *testing.T) {
	const a, b, dead = 1, 2, 3
	s := mirrorOf(joined(a, "a"), joined(b, "b"), pack(
		entry(storepb.Kind_KIND_LAYOUT, "j", 0, &storepb.Layout{
			Instances: []uint64{a, dead}, Owners: slices.Concat([]uint32{0, 0, 0, 1, 1, 0, 0, 0}, make([]uint32, 58)),
		}),
		entry(storepb.Kind_KIND_CHUNK, "j", 0, &storepb.Chunk{Work: []*storepb.Work{
			{Lanes: 1<<1 | 1<<2, Stage: storepb.Stage_STAGE_WAITING},
			{Lanes: 1 << 2, Stage: storepb.Stage_STAGE_DISPATCHED, Instance: b},
			{Lanes: 1 << 4, Stage: storepb.Stage_STAGE_DISPATCHED, Instance: dead},
			{Lanes: 1 << 5, Stage: storepb.Stage_STAGE_ORPHANED},
			{Lanes: 1 << 6, Stage: storepb.Stage_STAGE_PARKED},
			{Lanes: 1 << 7, Stage: storepb.Stage_STAGE_RESUMING},
		}}),
		entry(storepb.Kind_KIND_CHUNK, "j", 1, &storepb.Chunk{Work: []*storepb.Work{
			{Lanes: 1 << 1, Stage: storepb.Stage_STAGE_DISPATCHED, Instance: a},
		}}),
	)).Snapshot()
	shards, onA, onB := slices.Collect(s.Shards(s.Job("j"))), s.Instances[0], s.Instances[1]
	for _, want := range []Shard{
		{Index: 0, State: Idle, Owner: onA, Holder: onA},
		{Index: 1, State: Waiting, Owner: onA, Holder: onA},
		{Index: 2, State: Running, Owner: onA, Holder: onB},
		{Index: 3, State: Idle},
		{Index: 4, State: FailingOver},
		{Index: 5, State: FailingOver, Owner: onA, Holder: onA},
		{Index: 6, State: Parked, Owner: onA, Holder: onA},
		{Index: 7, State: Waiting, Owner: onA, Holder: onA},
		{Index: 64, State: Idle, Owner: onA, Holder: onA},
		{Index: 65, State: Running, Owner: onA, Holder: onA},
	} {
		got := shards[want.Index]
		if got.Work = nil; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestStatusesTellWaitingAndStuckFromRunning(t *testing.T) {
	const dispatched = storepb.Stage_STAGE_DISPATCHED
	headway := &storepb.Headway{Shard: 2, Done: 5, Total: 9}
	// As etcd lists them: a status comes before its instance.
	m := mirrorOf(store.StatusPosted{ID: 1, Status: &storepb.Status{Activity: []*storepb.Activity{
		{Job: "j", Token: 7, Waiting: 1 << 0, Stuck: 1 << 1, Headway: []*storepb.Headway{headway}},
		{Job: "j", Token: 6, Stuck: 1 << 2}, // of an earlier dispatch
	}}}, joined(1, "a"), store.ControlSet{Job: "j", Control: &storepb.Control{DisabledShards: []uint32{5, 2}}}, pack(
		entry(storepb.Kind_KIND_LAYOUT, "j", 0, &storepb.Layout{Instances: []uint64{1}, Owners: make([]uint32, 7)}),
		entry(storepb.Kind_KIND_CHUNK, "j", 0, &storepb.Chunk{Work: []*storepb.Work{
			{Lanes: 0b111, Stage: dispatched, Instance: 1, Token: 7},
			{Lanes: 1 << 3, Stage: storepb.Stage_STAGE_RESUMING, Failures: 1, NotBefore: 99},
			{Lanes: 1 << 4, Stage: storepb.Stage_STAGE_RESUMING, NotBefore: 99},
		}}),
		entry(storepb.Kind_KIND_CHUNK, "j", lanes.ListenerChunk, &storepb.Chunk{Work: []*storepb.Work{{Lanes: 1 << 6, Stage: dispatched, Instance: 1}}}),
	))
	s := m.Snapshot()
	shards := slices.Collect(s.Shards(s.Job("j")))
	var states []State
	for _, shard := range shards {
		states = append(states, shard.State)
	}
	if want := []State{Waiting, Stuck, Running, Retrying, Waiting, Disabled, Idle}; !slices.Equal(states, want) {
		t.Errorf("got %v, want %v", states, want)
	}
	if shards[2].Headway != headway || shards[1].Headway != nil || !shards[2].Disabled || !s.Stuck("j") || s.Stuck("other") {
		t.Errorf("got %+v", shards)
	}
	m.apply(store.Observation{Events: []store.Event{store.StatusPosted{ID: 1, Status: &storepb.Status{}}}})
	if m.Snapshot().Stuck("j") || !s.Stuck("j") {
		t.Error("a later status must clear the new snapshot, and leave the old one alone")
	}
}

func TestOnlyAStatusSeenToComeGivesAClockOffset(t *testing.T) {
	ahead := store.StatusPosted{ID: 1, Status: &storepb.Status{Clock: time.Now().Add(time.Hour).UnixMicro()}}
	m := mirrorOf(ahead, joined(1, "a"))
	if offset := m.Snapshot().Instances[0].ClockOffset; offset != nil {
		t.Errorf("a listed status gave %s", offset)
	}
	m.apply(store.Observation{Events: []store.Event{ahead}})
	if offset := m.Snapshot().Instances[0].ClockOffset; offset == nil || offset.Round(10*time.Minute) != time.Hour {
		t.Errorf("got %v, want an hour", offset)
	}
}

func TestABroadcastShowsOnItsTargetsAfterTheLayoutHasMovedOn(t *testing.T) {
	const gone, b, c = 1, 2, 3
	s := mirrorOf(joined(b, "b"), joined(c, "c"), pack(
		entry(storepb.Kind_KIND_LAYOUT, "j", 0, &storepb.Layout{Broadcast: true, Instances: []uint64{b, c}, Owners: []uint32{0, 1}}),
		entry(storepb.Kind_KIND_PROGRESS, "j", 0, &storepb.Progress{Runs: []*storepb.Run{{Id: 9, Total: 3, Targets: []uint64{gone, b, c}}}}),
		entry(storepb.Kind_KIND_CHUNK, "j", 0, &storepb.Chunk{Work: []*storepb.Work{
			{Run: 9, Lanes: 1 << 1, Stage: storepb.Stage_STAGE_RESUMING, Failures: 1, NotBefore: 99},
			{Run: 9, Lanes: 1 << 2, Stage: storepb.Stage_STAGE_DISPATCHED, Instance: c},
		}}),
	)).Snapshot()
	var got []Shard
	for shard := range s.Shards(s.Job("j")) {
		shard.Work = nil
		got = append(got, shard)
	}
	onB, onC := s.Instances[0], s.Instances[1]
	want := []Shard{{}, {Index: 1, State: Retrying, Owner: onB, Holder: onB}, {Index: 2, State: Running, Owner: onC, Holder: onC}}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestCheckpointsAreNotHeld(t *testing.T) {
	m := mirrorOf(pack(entry(storepb.Kind_KIND_CHECKPOINT, "j", 0, &storepb.Checkpoint{Data: []byte("row 7")})))
	if len(m.ledger.Checkpoints) > 0 {
		t.Errorf("the mirror holds %v", m.ledger.Checkpoints)
	}
}

func TestAFreshListReplacesEverything(t *testing.T) {
	m := mirrorOf(joined(1, "a", "j"), store.LeaderSet{ID: 1}, pack(entry(storepb.Kind_KIND_PROGRESS, "j", 0, &storepb.Progress{Cursor: 1})))
	if s := m.Snapshot(); s.Leader == nil || !s.Claimed("j") || s.Claimed("other") {
		t.Fatalf("before: %s", describe(s))
	}
	m.apply(store.Observation{Fresh: true})
	if s := m.Snapshot(); s.Leader != nil || len(s.Instances)+len(s.Jobs) > 0 {
		t.Errorf("after: %s", describe(s))
	}
}

func TestChangesWakeSubscribersAndWaitForNone(t *testing.T) {
	m := mirrorOf()
	unread := m.changed.Next()
	for range 3 {
		m.apply(store.Observation{Events: []store.Event{joined(1, "a")}})
	}
	select {
	case <-unread:
	default:
		t.Error("a change raised no signal")
	}
	select {
	case <-m.changed.Next():
		t.Error("a signal came with no change")
	default:
	}
}

func describe(s *Snapshot) string {
	var text strings.Builder
	fmt.Fprintln(&text, "led:", s.Leader != nil, "instances:", len(s.Instances))
	for _, j := range s.Jobs {
		fmt.Fprintln(&text, j.Name, j.Progress, j.Chunks, j.Control, j.Damage, s.Claimed(j.Name))
	}
	return text.String()
}

func randomEvent(t *rapid.T) store.Event {
	job := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "job")
	n := rapid.Uint64Range(0, 2).Draw(t, "n")
	return rapid.SampledFrom([]store.Event{
		pack(entry(storepb.Kind_KIND_PROGRESS, job, 0, &storepb.Progress{Cursor: int64(n)})), // 0 deletes it
		pack(entry(storepb.Kind_KIND_CHUNK, job, n, &storepb.Chunk{Work: []*storepb.Work{{Run: n}}})),
		pack(entry(storepb.Kind_KIND_CHUNK, job, n, &storepb.Chunk{})),
		pack(&storepb.Entry{Kind: storepb.Kind_KIND_PROGRESS, Job: job, Value: []byte{0xff}}),
		store.ControlSet{Job: job, Control: &storepb.Control{Paused: true}},
		store.ControlSet{Job: job},
		store.InstanceSet{ID: store.InstanceID(n), Instance: &storepb.Instance{Name: job}},
		store.InstanceGone{ID: store.InstanceID(n)},
		store.LeaderSet{ID: store.InstanceID(n)},
	}).Draw(t, "event")
}

func TestSnapshotsMatchAFullReadAndNeverChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m, seen := mirrorOf(), map[*Snapshot]string{}
		var history []store.Event
		for _, batch := range rapid.SliceOf(rapid.SliceOfN(rapid.Custom(randomEvent), 1, 4)).Draw(t, "batches") {
			m.apply(store.Observation{Events: batch})
			history = append(history, batch...)
			seen[m.Snapshot()] = describe(mirrorOf(history...).Snapshot())
		}
		for s, want := range seen {
			if got := describe(s); got != want {
				t.Fatalf("got\n%s\nwant\n%s", got, want)
			}
		}
	})
}

// One operation is a second in which each of 10,000 jobs starts and ends a run,
// in 500 packs, while a reader takes four snapshots.
func BenchmarkABusySecond(b *testing.B) {
	const jobs, packs = 10_000, 500
	var events []store.Event
	for _, chunk := range []*storepb.Chunk{{Work: []*storepb.Work{{Run: 1, Lanes: 1023, Instance: 1}}}, {}} {
		var entries []*storepb.Entry
		for i := range jobs {
			name := fmt.Sprint("job-", i)
			entries = append(entries, entry(storepb.Kind_KIND_CHUNK, name, 0, chunk),
				entry(storepb.Kind_KIND_PROGRESS, name, 0, &storepb.Progress{Cursor: 1, Last: &storepb.Run{Id: 1, Total: 10}}))
		}
		for part := range slices.Chunk(entries, 2*len(entries)/packs) {
			events = append(events, pack(part...))
		}
	}
	m := mirrorOf(events...)
	for b.Loop() {
		for i := range events {
			m.apply(store.Observation{Events: events[i : i+1]})
			if i%(packs/4) == 0 {
				m.Snapshot()
			}
		}
	}
}

func TestEachJobHasItsOwnTasksAndASnapshotKeepsThem(t *testing.T) {
	task := func(job string, shard uint64, key string) *storepb.Entry {
		e := entry(storepb.Kind_KIND_TASK, job, shard, &storepb.Task{Key: key}) // no key deletes it
		e.Run = 9
		return e
	}
	shaped := &storepb.Layout{Shape: storepb.Shape_SHAPE_TASKS}
	m := mirrorOf(joined(1, "a"), store.RequestFiled{Job: "j", Name: "t-1", Request: &storepb.Request{Action: &storepb.Request_Tasks{}}}, pack(
		task("j", 0, "x"), task("j", 1, "y"), task("k", 0, "z"),
		entry(storepb.Kind_KIND_LAYOUT, "j", 0, shaped), entry(storepb.Kind_KIND_LAYOUT, "k", 0, shaped),
		entry(storepb.Kind_KIND_CHUNK, "j", 0, &storepb.Chunk{Work: []*storepb.Work{
			{Run: 9, Lanes: 0b10}, {Run: 9, Lanes: 0b01, Stage: storepb.Stage_STAGE_DISPATCHED, Instance: 1},
		}}),
	))
	before := m.Snapshot()
	m.apply(store.Observation{Events: []store.Event{pack(task("j", 0, ""))}})
	after := m.Snapshot()
	if before.Job("j").Task(9, 0).GetKey() != "x" || len(after.Job("j").Tasks) != 1 || after.Job("k").Task(9, 0).GetKey() != "z" {
		t.Errorf("before: %v; after: %v and %v", before.Job("j").Tasks, after.Job("j").Tasks, after.Job("k").Tasks)
	}
	if shards := slices.Collect(before.Shards(before.Job("j"))); len(shards) != 2 || shards[0].State != Running || shards[1].State != Waiting {
		t.Errorf("got %+v, want one running and one waiting", shards)
	}
	if waiting := before.Waiting("j"); len(waiting) > 0 {
		t.Errorf("claimed tasks count as triggers: %v", waiting)
	}
}
