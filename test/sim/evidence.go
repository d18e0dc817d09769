package sim

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/coordinator/machine"
	"github.com/shardcron/shardcron/proto/storepb"
	"github.com/shardcron/shardcron/test/check"
)

// evidence is what a seed is judged by.
type evidence struct {
	record  check.Record
	byToken map[dispatch][]int // a dispatch's attempts in the record
	journal check.Journal
	// The shard that each checkpoint was saved for, until it is stored; and the
	// last one that was stored for each shard.
	saving, checkpoints map[string]string
	requests            int
	triggering          map[string]bool
	faults              []error
}

// dispatch names one. Tokens are unique only within an app.
type dispatch struct {
	job   string
	token uint64
}

// fault ends the seed if err is not nil, and reports whether it is not.
func (w *world) fault(err error) bool {
	if err != nil {
		w.log(nil, "FAULT: %v", err)
		w.faults = append(w.faults, err)
	}
	return err != nil
}

// screen turns a refusal that no correct request can meet into a fault.
func (w *world) screen(err error) error {
	if err = rpctypes.Error(err); err != nil && !errors.Is(err, errUnknown) && !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		w.fault(fmt.Errorf("etcd refused a transaction: %w", err))
	}
	return err
}

func (w *world) notice(p *process, n machine.Notice) {
	w.log(p, "%s %s %s", n.Message, n.Job, n.Detail)
	if n.Level >= slog.LevelError && !strings.Contains(n.Message, "lost") {
		w.fault(fmt.Errorf("%s: %s: %s", n.Job, n.Message, n.Detail))
	}
}

// witness notes the journal records and the reports that etcd stores.
func (w *world) witness(changes []*clientv3.Event) {
	for _, c := range changes {
		a := w.apps[0]
		if !a.has(c.Kv, "") {
			a = w.apps[len(w.apps)-1]
		}
		switch {
		case c.Type != mvccpb.PUT:
		case a.has(c.Kv, "journal/"):
			record := &storepb.JournalRecord{}
			w.fault(proto.Unmarshal(c.Kv.Value, record))
			a.account.Journal = append(a.account.Journal, record)
			w.journal = append(w.journal, check.Commit{App: a.name, At: w.time(), Record: record})
			w.logJournal(record)
		case a.has(c.Kv, "request/"):
			request := &storepb.Request{}
			w.fault(proto.Unmarshal(c.Kv.Value, request))
			w.witnessClaim(request.GetTasks())
		case a.has(c.Kv, "report/"):
			report := &storepb.Report{}
			w.fault(proto.Unmarshal(c.Kv.Value, report))
			w.witnessReport(report)
		}
	}
}

func (w *world) witnessReport(report *storepb.Report) {
	for _, saved := range report.Checkpoints {
		if data := string(saved.Checkpoint.Data); w.saving[data] != "" {
			w.checkpoints[w.saving[data]] = data
			delete(w.saving, data)
		}
	}
	for _, results := range report.Results {
		for _, result := range results.Attempts {
			for _, i := range w.byToken[dispatch{results.Job, results.Token}] {
				if w.record[i].Shard == int(result.Shard) {
					w.record[i].Doubtful = false
				}
			}
		}
	}
}

func (w *world) logJournal(record *storepb.JournalRecord) {
	for _, u := range record.Runs {
		for _, s := range u.Shards {
			w.log(nil, "journal: %s:%s lanes %b %s %s", u.Job, u.Run.Label(), s.Lanes, s.Outcome.Word(), s.Reason)
		}
		if u.Run.Outcome != 0 {
			w.log(nil, "journal: %s:%s has %s", u.Job, u.Run.Label(), u.Run.Outcome.Word())
		}
	}
	for _, s := range record.Skips {
		w.log(nil, "journal: %d fires of %s skipped: %s", s.Count, s.Job, s.Reason)
	}
}
