package store

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/storepb"
)

// TriggerPrefix starts the name of every trigger, and so of its run. The names
// that the leader makes have no hyphen.
const TriggerPrefix = "r-"

var (
	// ErrOutdated means that a submission's [Premise] no longer holds.
	ErrOutdated = errors.New("the job has changed since it was read")
	// ErrFull means that a submission would pass its limit.
	ErrFull = errors.New("too many requests wait")
)

// Submission is requests for one job that are filed together, or not at all.
type Submission struct {
	Job string
	// Requests has 1 to [MaxSubmission] entries. The first one's name stands for them all.
	Requests []NamedRequest
	// Chosen says that the caller chose the names, and may use them again hours later.
	Chosen bool
	// Limit is how many of the job's requests may wait, these included.
	// Submissions that race with each other may all be let in.
	Limit int
	// Premise, if set, is what the requests were checked against.
	Premise *Premise
	// At is the caller's clock.
	At time.Time
	// Memo is the caller's, and is required.
	Memo *Memo
}

// NamedRequest is a request with a name that no other of its job has.
type NamedRequest struct {
	Name    string
	Request *storepb.Request
}

// Premise holds while an instance lives, and neither its jobs nor the job's
// operator layer have changed since a revision.
type Premise struct {
	Declarer InstanceID
	Revision int64
}

// A request is deleted once the leader has acted on it, so a marker remembers
// that it was accepted: accepted/KIND/BUCKET/JOB/NAME, holding the size of its
// submission. A bucket is a stretch of time, so one range holds all old markers.
type markerKind struct {
	dir   string
	width time.Duration
	// kept is how many buckets before the present one still count.
	kept uint64
}

// markerKindOf keeps a chosen name for 30 hours or more: a day, and room for
// clocks that differ. A generated one need only outlast its own call's retries.
func markerKindOf(chosen bool) markerKind {
	if chosen {
		return markerKind{acceptedDir + "chosen/", 6 * time.Hour, 5}
	}
	return markerKind{acceptedDir + "generated/", 5 * time.Minute, 2}
}

func (k markerKind) bucket(at time.Time) uint64 { return uint64(at.UnixNano() / int64(k.width)) }

func (a *App) markerKey(k markerKind, bucket uint64, job, name string) string {
	return a.key(k.dir) + hex(bucket) + "/" + job + "/" + name
}

// markerKeys lists where a request's marker may be. The next bucket is among
// them, since the clock of whoever wrote it may be ahead.
func (a *App) markerKeys(k markerKind, at time.Time, job, name string) (keys []string) {
	for b := k.bucket(at) - k.kept; b <= k.bucket(at)+1; b++ {
		keys = append(keys, a.markerKey(k, b, job, name))
	}
	return keys
}

// Submit files requests with one write, and needs no leader. If they have been
// filed before it changes nothing. It returns how many were filed, now or then.
func (a *App) Submit(ctx context.Context, s Submission) (filed int, err error) {
	// A transaction cannot compare a count, so a read comes first.
	look, err := a.transact(ctx, "check job "+s.Job, a.holds(s.Premise, s.Job), gets(append([]string{a.key(singlesKey), a.key(batchesKey)}, a.traces(s)...)), nil)
	switch {
	case err != nil:
		return 0, err
	case !look.Succeeded:
		return 0, ErrOutdated
	}
	if trace := firstFound(look.Responses[2:]); trace != nil {
		return s.sizeIn(trace), nil
	}
	if line, tally, room := a.requestsOf(s.Job), tallyIn(look.Responses), s.Limit-len(s.Requests); !s.Memo.hasAtMost(line, tally, room) {
		waiting, err := a.countKeys(ctx, line)
		if err != nil {
			return 0, err
		}
		if s.Memo.noteCount(line, lineCount{int64(waiting), tally}); waiting > room {
			return 0, ErrFull
		}
	}
	return a.file(ctx, s)
}

// traces lists the keys of which any one shows that a submission has been filed.
// A request that has outwaited its marker is its own trace.
func (a *App) traces(s Submission) []string {
	first := s.Requests[0].Name
	return append(a.markerKeys(markerKindOf(s.Chosen), s.At, s.Job, first), a.requestsOf(s.Job)+first)
}

// file makes the one write, which is harmless however late or often it commits.
func (a *App) file(ctx context.Context, s Submission) (filed int, err error) {
	writes, err := a.filing(s)
	if err != nil {
		return 0, err
	}
	kind := markerKindOf(s.Chosen)
	markers, bucket := a.key(kind.dir), kind.bucket(s.At)
	if !s.Memo.hasSwept(markers, bucket) {
		writes = append(writes, deleteNumbers(markers, 0, bucket-kind.kept-1))
	}
	traces := a.traces(s)
	isNew := make([]clientv3.Cmp, len(traces))
	for i, key := range traces {
		isNew[i] = absent(key)
	}
	resp, err := a.transact(ctx, "file a request for job "+s.Job, isNew, nest(writes), gets(traces))
	switch {
	case err != nil:
		return 0, err
	case !resp.Succeeded:
		return s.sizeIn(firstFound(resp.Responses)), nil
	}
	s.Memo.noteSweep(markers, bucket)
	return len(s.Requests), nil
}

// sizeIn reads how many requests the earlier submission had. Only a marker tells.
func (s Submission) sizeIn(trace *mvccpb.KeyValue) int {
	if n, err := strconv.Atoi(string(trace.Value)); err == nil {
		return n
	}
	return len(s.Requests)
}

// filing returns the writes that file requests, mark them and tally them.
func (a *App) filing(s Submission) ([]clientv3.Op, error) {
	kind := markerKindOf(s.Chosen)
	bucket, tally := kind.bucket(s.At), singlesKey
	if len(s.Requests) > 1 {
		tally = batchesKey
	}
	ops := []clientv3.Op{clientv3.OpPut(a.key(tally), "")}
	for i, r := range s.Requests {
		value, err := proto.Marshal(&storepb.Request{Order: uint32(i), Action: r.Request.GetAction()})
		if err != nil {
			return nil, err
		}
		ops = append(ops,
			clientv3.OpPut(a.requestsOf(s.Job)+r.Name, string(value)),
			clientv3.OpPut(a.markerKey(kind, bucket, s.Job, r.Name), strconv.Itoa(len(s.Requests))))
	}
	return ops, nil
}

func (a *App) holds(p *Premise, job string) []clientv3.Cmp {
	if p == nil {
		return nil
	}
	notAfter := func(key string) clientv3.Cmp { return clientv3.Compare(clientv3.ModRevision(key), "<", p.Revision+1) }
	return []clientv3.Cmp{present(a.liveKey(p.Declarer)), notAfter(a.liveKey(p.Declarer)), notAfter(a.overrideKey(job))}
}

// RequestState is what etcd knows of one request.
type RequestState struct {
	// Revision is when this was read.
	Revision int64
	// Accepted is the revision that filed it; 0 if that is forgotten, or never was.
	Accepted int64
	// Waiting says that the leader has yet to act on it.
	Waiting bool
}

// FindRequest looks up a request by name. now is the caller's clock.
func (a *App) FindRequest(ctx context.Context, job, name string, now time.Time) (RequestState, error) {
	keys := slices.Concat([]string{a.requestsOf(job) + name},
		a.markerKeys(markerKindOf(false), now, job, name), a.markerKeys(markerKindOf(true), now, job, name))
	resp, err := a.transact(ctx, "look up a request for job "+job, nil, gets(keys), nil)
	if err != nil {
		return RequestState{}, err
	}
	state := RequestState{Revision: resp.Header.GetRevision(), Waiting: got(resp) != nil}
	if trace := firstFound(resp.Responses); trace != nil {
		state.Accepted = trace.ModRevision
	}
	return state, nil
}

// WaitingTriggers counts the job's triggers that are not runs yet.
func (a *App) WaitingTriggers(ctx context.Context, job string) (int, error) {
	return a.countKeys(ctx, a.requestsOf(job)+TriggerPrefix)
}
