package machine_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/coordinator/machine"
	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/sharding"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world is what surrounds a machine: the stored records, the time, and
// instances whose attempts end when and how a test says.
type world struct {
	*testing.T
	now       time.Time
	m         *machine.Machine
	planner   *sharding.Planner
	forgetful bool
	lenient   bool // a record has been tampered with, so its job may break the promises

	packs     map[uint64][]byte
	journal   map[uint64]*storepb.JournalRecord
	controls  map[string]*storepb.Control
	reports   []store.ReportFiled
	requests  []store.RequestFiled
	filed     int64
	instances []*instance // the live ones
	lastID    store.InstanceID

	attempts  []*attempt // all that were dispatched
	listeners uint64     // what instances that join now declare
	notices   []machine.Notice
	batches   int

	abroad   []store.Posted // requests for other apps
	parcels  []store.Parcel
	taskEnds []store.TaskEnd
}

// scenario runs a test twice: under one leader, and under one that dies after
// every transaction. What is stored must be enough to carry on from.
func scenario(t *testing.T, test func(w *world)) {
	t.Helper()
	for name, forgetful := range map[string]bool{"one leader": false, "a new leader after each commit": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.forgetful = forgetful
			test(w)
		})
	}
}

// newWorld starts just after epoch, so that the first fire is a whole period on.
func newWorld(t *testing.T) *world {
	t.Helper()
	return &world{
		T: t, now: epoch.Add(time.Millisecond), planner: sharding.NewPlanner(nil),
		packs: map[uint64][]byte{}, journal: map[uint64]*storepb.JournalRecord{}, controls: map[string]*storepb.Control{},
	}
}

func (w *world) check(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) emit(e store.Event) {
	if w.m != nil {
		w.m.Add([]store.Event{e})
	}
}

// depose drops the machine; the next step restores one.
func (w *world) depose() { w.m = nil }

// damage spoils an entry of the job settle at 2 s, and has a new leader find that.
func (w *world) damage() {
	pack, err := proto.Marshal(&storepb.Pack{Entries: []*storepb.Entry{{Kind: storepb.Kind_KIND_CHUNK, Job: "settle", Value: []byte{0xff}}}})
	w.check(err)
	w.until(2)
	w.packs[uint64(w.now.UnixMicro())] = pack
	w.depose()
	w.until(3)
}

func (w *world) records() (records []store.Event) {
	for _, n := range slices.Sorted(maps.Keys(w.packs)) {
		pack := &storepb.Pack{}
		w.check(proto.Unmarshal(w.packs[n], pack))
		records = append(records, store.PackWritten{Number: n, Pack: pack})
	}
	for _, in := range w.instances {
		records = append(records, in.event())
	}
	for name, control := range w.controls {
		records = append(records, store.ControlSet{Job: name, Control: control})
	}
	for _, r := range w.reports {
		r.Report = proto.CloneOf(r.Report)
		records = append(records, r)
	}
	for _, r := range slices.Backward(w.requests) { // a listing is not in the order of filing
		r.Request = proto.CloneOf(r.Request)
		records = append(records, r)
	}
	return records
}

// until lets the leader work up to this many seconds after epoch.
func (w *world) until(seconds float64) {
	w.Helper()
	end := epoch.Add(time.Duration(seconds * float64(time.Second)))
	for {
		wake := w.settle()
		if !w.now.Before(end) {
			return
		}
		if w.now = wake; wake.After(end) {
			w.now = end
		}
	}
}

// jump moves the time with no leader at work.
func (w *world) jump(seconds float64) {
	w.now = epoch.Add(time.Duration(seconds * float64(time.Second)))
}

// settle steps until nothing is left to do now, and returns the next wake-up.
func (w *world) settle() time.Time {
	w.Helper()
	for range 10_000 {
		if w.m == nil {
			var err error
			w.m, err = machine.Restore("billing", 0, w.records(), w.now)
			w.check(err)
		}
		out, err := w.m.Step(w.now)
		w.check(err)
		w.notices = append(w.notices, out.Notices...)
		if out.Reshard {
			w.m.Reshard(w.planner)
		}
		if out.Batch != nil {
			w.commit(out.Batch)
			if w.forgetful {
				w.depose()
			}
		} else if out.Wake.After(w.now) {
			return out.Wake
		}
	}
	w.Fatal("the machine never comes to rest")
	return w.now
}

func (w *world) commit(b *store.Batch) {
	w.batches++
	size := len(b.Pack) + len(b.Journal)
	w.packs[b.Number] = b.Pack
	maps.DeleteFunc(w.packs, func(n uint64, _ []byte) bool { return n <= b.DropPacks })
	if len(b.Journal) > 0 {
		w.journal[b.Number] = &storepb.JournalRecord{}
		w.check(proto.Unmarshal(b.Journal, w.journal[b.Number]))
	}
	maps.DeleteFunc(w.journal, func(n uint64, _ *storepb.JournalRecord) bool { return n <= b.DropJournal })
	for _, mail := range b.Mail {
		size += len(mail.Inbox) + 3*400 // and the keys
		w.reports = slices.DeleteFunc(w.reports, func(r store.ReportFiled) bool {
			return r.From == mail.Instance && r.Number >= mail.FirstReport && r.Number <= mail.DropReports
		})
		inbox := &storepb.Inbox{}
		w.check(proto.Unmarshal(mail.Inbox, inbox))
		w.deliver(mail.Instance, inbox)
	}
	for _, handled := range b.Handled {
		size += 400
		w.requests = slices.DeleteFunc(w.requests, func(r store.RequestFiled) bool { return r.Name == handled.Name })
	}
	for _, name := range b.Retired {
		delete(w.controls, name)
	}
	for _, p := range b.Posted {
		size += 400 + len(p.Request)
		w.post(p)
	}
	for _, r := range b.Recalled { // no other app has a leader here
		size += 4 * 400
		w.abroad = slices.DeleteFunc(w.abroad, func(p store.Posted) bool {
			return p.App == r.App && p.Job == r.Job && (p.Name == r.Trigger || p.Name == r.Kill)
		})
	}
	for _, p := range b.Parcels {
		size += 400 + len(p.Data)
	}
	w.parcels = slices.DeleteFunc(append(w.parcels, b.Parcels...), func(p store.Parcel) bool {
		return slices.ContainsFunc(b.DropShelves, func(s store.Shelf) bool { return s.Holds(p.Shelf) })
	})
	w.taskEnds = append(w.taskEnds, b.Tasks...)
	if ops := 5 + 3*len(b.Mail) + len(b.Retired) + len(b.Handled) + len(b.Posted) + len(b.Recalled) + len(b.Parcels) + len(b.DropShelves); size > 1500<<10 || ops > store.MaxOps {
		w.Fatalf("a batch of %d bytes and %d operations is past etcd's limits", size, ops)
	}
}

func (w *world) post(p store.Posted) {
	if p.App != "billing" {
		w.abroad = append(w.abroad, p)
		return
	}
	w.filed++
	e := store.RequestFiled{Job: p.Job, Name: p.Name, Request: &storepb.Request{}, Filed: w.filed}
	w.check(proto.Unmarshal(p.Request, e.Request))
	w.requests = append(w.requests, e)
	e.Request = proto.CloneOf(e.Request)
	w.emit(e)
}

// shelved lists the stored payloads and results, as part:shard=data.
func (w *world) shelved() (items []string) {
	for _, p := range w.parcels {
		parcel := &storepb.Parcel{}
		w.check(proto.Unmarshal(p.Data, parcel))
		for _, item := range parcel.Items {
			items = append(items, fmt.Sprintf("%s%d=%.10s", p.Part, item.Shard, item.Data))
		}
	}
	slices.Sort(items)
	return items
}

func (w *world) wantShelved(want ...string) {
	w.Helper()
	if got := w.shelved(); !slices.Equal(got, want) {
		w.Fatalf("the shelves hold %q, want %q", got, want)
	}
}

func (w *world) control(control *storepb.Control) {
	w.controls["settle"] = control
	w.emit(store.ControlSet{Job: "settle", Control: control})
	w.settle()
}

// request files a request for the job settle, which the leader has yet to see,
// and returns its name.
func (w *world) request(r *storepb.Request) string {
	w.filed++
	e := store.RequestFiled{Job: "settle", Name: fmt.Sprint("r-", w.filed), Request: r, Filed: w.filed}
	w.requests = append(w.requests, e)
	e.Request = proto.CloneOf(r)
	w.emit(e)
	return e.Name
}

// trigger asks for a run with a fire time of this many seconds after epoch.
func (w *world) trigger(at int, t *storepb.Trigger) string {
	t.FireTime = epoch.Add(time.Duration(at) * time.Second).UnixMicro()
	return w.request(&storepb.Request{Action: &storepb.Request_Trigger{Trigger: t}})
}

func (w *world) kill(k *storepb.Kill) {
	w.request(&storepb.Request{Action: &storepb.Request_Kill{Kill: k}})
	w.settle()
}

// state returns the ledger as a console would read it.
func (w *world) state() *ledger.State {
	state := ledger.NewState()
	for _, record := range w.records() {
		if written, ok := record.(store.PackWritten); ok {
			state.ApplyPack(written.Pack)
		}
	}
	return state
}

func (w *world) spec(name string) job.Spec {
	w.Helper()
	spec, _, err := job.Resolve(name, w.state().Jobs[name].Declared.Spec, w.controls[name].GetOverrides())
	w.check(err)
	return spec
}

func seconds(micros int64) float64 { return time.UnixMicro(micros).Sub(epoch).Seconds() }

// history lists what the journal says of each fire, by fire time.
func (w *world) history() (lines []string) {
	type line struct {
		at   int64
		text string
	}
	var all []line
	for _, record := range w.journal {
		for _, u := range record.Runs {
			if u.Run.Outcome != 0 {
				all = append(all, line{u.Run.FireTime, fmt.Sprintf("%v %s", seconds(u.Run.FireTime), u.Run.Outcome.Word())})
			}
		}
		for _, s := range record.Skips {
			if s.Reason == "" {
				w.Errorf("the fire at %v was skipped with no reason", seconds(s.First))
			}
			text := fmt.Sprintf("%v skipped", seconds(s.First))
			if s.Count > 1 {
				text = fmt.Sprintf("%v-%v skipped x%d", seconds(s.First), seconds(s.Last), s.Count)
			}
			all = append(all, line{s.First, text})
		}
	}
	slices.SortFunc(all, func(a, b line) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.text, b.text)) })
	for _, l := range all {
		lines = append(lines, l.text)
	}
	return lines
}

func (w *world) wantHistory(want ...string) {
	w.Helper()
	if got := w.history(); !slices.Equal(got, want) {
		w.Fatalf("the journal has %q, want %q", got, want)
	}
}
