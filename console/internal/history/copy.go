package history

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/internal/store"
	"github.com/shardcron/shardcron/proto/storepb"
)

const (
	// A transaction takes in records until none has come for gatherLull, and for
	// gatherMost at most. The results of one fire come close together, so most
	// runs are written once, whole, and after the executors have done their part.
	gatherLull = 20 * time.Millisecond
	gatherMost = 300 * time.Millisecond
	// A transaction is full at this many updates, attempts and skips.
	batchWeight = 250_000
	// runWeight is what a row costs, in attempts.
	runWeight = 25
	// queueRecords are read ahead while a transaction is under way.
	queueRecords = 512
	// idleTime is how long a journal may be silent before the copy checks that
	// etcd has not gone back.
	idleTime = 30 * time.Second
)

var errJournalMoved = errors.New("the journal does not end where the copy stands")

// Copy copies the journal of the app with this name until ctx ends. After any
// failure it goes on from the cursor in the database, so nothing is lost for as
// long as the journal keeps it.
func (db *DB) Copy(ctx context.Context, app *store.App, name string) {
	delay := backoff.NewExponentialBackOff()
	delay.InitialInterval, delay.MaxInterval = 50*time.Millisecond, 2*time.Second
	var said time.Time
	for {
		before := db.Reached(name)
		err := db.follow(ctx, app, name)
		if db.Reached(name) != before {
			delay.Reset()
		}
		if ctx.Err() == nil && !errors.Is(err, errJournalMoved) && time.Since(said) > 30*time.Second {
			said = time.Now()
			db.log.Warn("cannot copy runs into the history; trying again", "app", name, "cause", err)
		}
		if !sleep(ctx, delay.NextBackOff()) {
			return
		}
	}
}

// follow copies from the cursor on, until something fails.
func (db *DB) follow(ctx context.Context, app *store.App, name string) error {
	after, _, err := db.align(ctx, app, name)
	if err != nil {
		return err
	}
	db.reach(name, after)
	queue := make(chan Record, queueRecords)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return app.FollowJournal(ctx, after, func(number uint64, record *storepb.JournalRecord) {
			select {
			case queue <- Record{number, record}:
			case <-ctx.Done():
			}
		})
	})
	group.Go(func() error { return db.drain(ctx, app, name, after, queue) })
	return group.Wait()
}

// drain stores the records that come after a number.
func (db *DB) drain(ctx context.Context, app *store.App, name string, after uint64, queue <-chan Record) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(db.idleTime):
			if _, end, err := db.align(ctx, app, name); err != nil {
				return err
			} else if end != after {
				return errJournalMoved
			}
		case first := <-queue:
			records := gather(first, queue)
			if err := db.appendAfter(ctx, name, after, records); err != nil {
				return err
			}
			after = records[len(records)-1].Number
		}
	}
}

// gather takes records until a transaction is full, or its time has come and
// none is waiting.
func gather(first Record, queue <-chan Record) []Record {
	records, until := []Record{first}, time.Now().Add(gatherMost)
	for weight := weigh(first); weight < batchWeight; weight += weigh(records[len(records)-1]) {
		if len(queue) > 0 {
			records = append(records, <-queue)
			continue
		}
		select {
		case r := <-queue:
			records = append(records, r)
		case <-time.After(min(gatherLull, time.Until(until))):
			return records
		}
	}
	return records
}

func weigh(r Record) int {
	weight := 1 + runWeight*(len(r.Runs)+len(r.Skips))
	for _, u := range r.Runs {
		for _, a := range u.Attempts {
			weight += len(a.Results)
		}
	}
	return weight
}

// align returns the cursor, and the number of the journal's last record. It
// first rewinds a cursor that is past that record, as after a restore of etcd:
// new records may then have numbers that the copy would never ask for.
func (db *DB) align(ctx context.Context, app *store.App, name string) (after, end uint64, err error) {
	// The cursor is read first, so that another console cannot move it past end.
	var c cursor
	err = db.read(ctx, func(s session) (err error) {
		c, err = s.cursor(name)
		return err
	})
	if err != nil {
		return 0, 0, err
	}
	state, err := app.Read(ctx)
	if err != nil {
		return 0, 0, err
	}
	end, known := journalEnd(state.Events)
	if !known || end >= c.record {
		return c.record, end, nil
	}
	db.log.Warn("etcd has gone back; copying its journal from the start", "app", name)
	return 0, end, db.rewind(ctx, name, c.record)
}

// journalEnd finds the number of the last journal record in the ledger. It is
// not known if a pack that may hold it is damaged.
func journalEnd(events []store.Event) (end uint64, known bool) {
	known = true
	for _, e := range events {
		pack, _ := e.(store.PackWritten)
		known = known && pack.Err == nil
		for _, entry := range pack.Pack.GetEntries() {
			if entry.Kind == storepb.Kind_KIND_COUNTERS {
				var counters storepb.Counters
				known = proto.Unmarshal(entry.Value, &counters) == nil
				end = counters.GetJournal().GetLast()
			}
		}
	}
	return end, known
}
