package store

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/storepb"
)

func TestADeadInstanceCanDoNothing(t *testing.T) {
	app, _ := newApp(t)
	lease := join(t, app)
	must(t, lease.Revoke(t.Context()))

	_, _, claimed := lease.Claim(t.Context())
	for what, err := range map[string]error{
		"report":   lease.Report(t.Context(), 1, &storepb.Report{}),
		"announce": lease.Announce(t.Context(), &storepb.Instance{}),
		"claim":    claimed,
	} {
		if !errors.Is(err, ErrLeaseLost) {
			t.Errorf("%s gave %v, want ErrLeaseLost", what, err)
		}
	}
	if n := count(t, app, ""); n != 0 {
		t.Errorf("it has left %d keys", n)
	}
}

func TestAReportOutlivesItsSenderAndPrecedesItsDeath(t *testing.T) {
	app, _ := newApp(t)
	sender := join(t, app)
	term, _ := lead(t, join(t, app))
	events := make(chan Event, 2)
	background(t, following(term, func(batch []Event) {
		for _, e := range batch {
			events <- e
		}
	}))
	must(t, sender.Report(t.Context(), 7, &storepb.Report{Inbox: 3}))
	must(t, sender.Revoke(t.Context()))

	isReport := func(e Event) bool {
		r, ok := e.(ReportFiled)
		return ok && r.From == sender.ID && r.Number == 7 && r.Report.Inbox == 3
	}
	if first, second := receive(t, events), receive(t, events); !isReport(first) || second != (InstanceGone{sender.ID}) {
		t.Errorf("the leader saw %v, then %v", first, second)
	}
	if records, err := term.Load(t.Context()); len(records) != 2 || !isReport(records[1]) {
		t.Errorf("loaded %v (%v), want the leader's instance and the report", records, err)
	}
}

func TestKeepRenewsAcrossARestartAndNoticesTheEnd(t *testing.T) {
	app, etcd := newApp(t)
	lease, err := app.Grant(t.Context(), 3*time.Second)
	must(t, err)
	renewals := make(chan time.Time, 1000)
	ended := background(t, func(ctx context.Context) error {
		return lease.Keep(ctx, func(sent time.Time) { renewals <- sent })
	})
	receive(t, renewals)
	etcd.Restart(t)
	for restarted := time.Now(); receive(t, renewals).Before(restarted); {
		t.Log("a renewal from before the restart")
	}
	must(t, lease.Revoke(t.Context()))
	if err := receive(t, ended); !errors.Is(err, ErrLeaseLost) {
		t.Errorf("got %v, want ErrLeaseLost", err)
	}
}

func TestANewerFormatRefusesRegistration(t *testing.T) {
	app, _ := newApp(t)
	info, err := proto.Marshal(&storepb.AppInfo{Format: Format + 1})
	must(t, err)
	put(t, app, app.appsDir()+app.name, string(info))
	if _, err := app.Grant(t.Context(), time.Minute); !errors.Is(err, errNewerFormat) {
		t.Errorf("got %v, want errNewerFormat", err)
	}
	join(t, app.App("another"))
}

func TestADamagedInboxRecordEndsTheInstance(t *testing.T) {
	app, _ := newApp(t)
	lease := join(t, app)
	put(t, app, app.inboxOf(lease.ID)+hex(1), "\xff")
	put(t, app, app.inboxOf(lease.ID)+hex(2), "")
	err := receiving(t.Context(), lease, func(n uint64, _ *storepb.Inbox) { t.Errorf("took record %d", n) })
	if !errors.Is(err, ErrLeaseLost) {
		t.Errorf("got %v, want ErrLeaseLost", err)
	}
}

func TestConcurrentEditsOfAJobAreAllKept(t *testing.T) {
	app, _ := newApp(t)
	var edits sync.WaitGroup
	for range 8 {
		edits.Go(func() {
			if err := app.EditControl(t.Context(), "settle", func(c *storepb.Control) error { c.ResumedAt++; return nil }); err != nil {
				t.Error(err)
			}
		})
	}
	edits.Wait()
	refusal := errors.New("no")
	var seen int64
	err := app.EditControl(t.Context(), "settle", func(c *storepb.Control) error { seen = c.ResumedAt; return refusal })
	if seen != 8 || !errors.Is(err, refusal) {
		t.Errorf("saw %d edits and got %v, want 8 and the refusal", seen, err)
	}
}
