package machine

import (
	"errors"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/ledger"
	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	// A batch is full at this size. One more piece of work, with the entries of
	// its job, can add some 750 KiB, and the ledger's cleaning 128 KiB and one
	// entry, which stays under etcd's 1.5 MiB.
	batchBytes = 192 << 10
	// recordBytes is what is counted for the fixed fields of any one message.
	recordBytes = 56
	// Each instance costs up to three operations, and one more piece of work
	// can reach a chunk's worth of instances.
	batchTargets = store.MaxOps / 4
)

// outbox collects the writes of one step, except for the ledger's.
type outbox struct {
	bytes       int
	mail        []*mail
	mailTo      map[store.InstanceID]*mail
	journal     *storepb.JournalRecord
	updates     map[*storepb.Run]*storepb.RunUpdate
	dropJournal uint64
	retired     []string
	handled     []store.RequestFiled
	posted      []posted
	recalled    []store.Recall
	parcels     []parcel
	dropShelves []store.Shelf
	tasks       []store.TaskEnd
	// writes counts those of the last five that cost operations of their own.
	writes    int
	notices   []Notice
	resharded []Resharded
}

// posted is a request for this app or another.
type posted struct {
	app, job, name string
	request        *storepb.Request
}

func (m *Machine) post(app, job, name string, request *storepb.Request) {
	request.Order = uint32(len(m.out.posted))
	m.out.posted = append(m.out.posted, posted{app, job, name, request})
	m.countWrite(len(app) + len(job) + len(name) + proto.Size(request))
}

func (m *Machine) countWrite(size int) {
	m.out.writes++
	m.out.bytes += keyBytes + size
}

type mail struct {
	store.Mail
	inbox storepb.Inbox
}

func (m *Machine) full() bool {
	return m.out.bytes+m.ledger.Pending() >= batchBytes ||
		len(m.out.mail)+len(m.out.retired)+len(m.out.handled)+m.out.writes >= batchTargets
}

func (m *Machine) mailTo(id store.InstanceID) *mail {
	box := m.out.mailTo[id]
	if box == nil {
		if m.out.mailTo == nil {
			m.out.mailTo = map[store.InstanceID]*mail{}
		}
		m.out.bytes += keyBytes
		box = &mail{Mail: store.Mail{Instance: id}}
		m.out.mail, m.out.mailTo[id] = append(m.out.mail, box), box
	}
	return box
}

// flush turns the step's writes into a batch.
func (m *Machine) flush() (Output, error) {
	out := m.out
	m.out = outbox{}
	result := Output{Journal: out.journal, Notices: out.notices, Resharded: out.resharded}
	if m.ledger.Pending() == 0 && len(out.mail)+len(out.handled)+out.writes == 0 && out.journal == nil && out.dropJournal == 0 {
		return result, nil
	}
	var failure error
	encode := func(record proto.Message) []byte {
		data, err := ledger.Marshal(record)
		failure = errors.Join(failure, err)
		return data
	}
	b := &store.Batch{
		Number: m.issue(1), DropJournal: out.dropJournal, Retired: out.retired, Handled: out.handled,
		Recalled: out.recalled, DropShelves: out.dropShelves, Tasks: out.tasks,
	}
	for _, p := range out.posted {
		b.Posted = append(b.Posted, store.Posted{App: p.app, Job: p.job, Name: p.name, Request: encode(p.request)})
	}
	for _, p := range out.parcels {
		// etcd refuses to put and delete one key in one transaction.
		if !slices.ContainsFunc(out.dropShelves, func(s store.Shelf) bool { return s.Holds(p.shelf) }) {
			b.Parcels = append(b.Parcels, store.Parcel{Shelf: p.shelf, Number: p.numberIn(b), Data: encode(p.Parcel)})
		}
	}
	for _, box := range out.mail {
		box.Inbox = encode(&box.inbox)
		b.Mail = append(b.Mail, box.Mail)
	}
	if out.journal != nil {
		b.Journal = encode(out.journal)
		m.indexJournal(b.Number, len(b.Journal))
	}
	m.ledger.Put(ledger.Key{Kind: storepb.Kind_KIND_COUNTERS}, m.counters)
	var err error
	b.Pack, b.DropPacks, err = m.ledger.Flush(b.Number)
	result.Batch = b
	return result, errors.Join(failure, err)
}
