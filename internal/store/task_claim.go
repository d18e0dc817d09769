package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/storepb"
)

// claimPrefix starts the name of a request that holds claimed tasks.
const claimPrefix = "t-"

// The bounds of one claim. It compares each bundle, within etcd's 128 operations.
const (
	claimTasks   = 1024
	claimBytes   = 256 << 10
	claimBundles = 120
)

const (
	// claimJobs is how many queues one call reads, so that the loop keeps turning.
	claimJobs = 4
	// lookahead is how far a read looks for the next task, and so how often a
	// queue with none is read.
	lookahead = time.Minute
)

// queues is what a leader knows of its app's queues, which is no task: only
// where each begins.
type queues struct {
	heads map[string]*head
	turn  uint64

	mu sync.Mutex
	// rung has the lowest position of each job's bells since the last claim.
	rung map[string]position
}

type head struct {
	cursor
	// limit is how many bundles to read; it follows how many a claim can use.
	limit int
	// turn is when it was last read.
	turn uint64
}

// loadQueues starts every queue that has a bell among kvs from its beginning.
func (t *Term) loadQueues(kvs []*mvccpb.KeyValue) {
	t.queues = &queues{heads: map[string]*head{}, rung: map[string]position{}}
	for _, kv := range kvs {
		if job, ok := strings.CutPrefix(string(kv.Key), t.key(bellDir)); ok {
			t.queues.rung[job] = 0
		}
	}
}

// overhear notes the bells among changes, and reports whether there were any. It
// leaves out the claims, which Claim has already returned.
func (s *queues) overhear(a *App, changes []*clientv3.Event) (rest []*clientv3.Event, rung bool) {
	bells, requests := a.key(bellDir), a.key(requestDir)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range changes {
		key := string(c.Kv.Key)
		if job, ok := strings.CutPrefix(key, bells); ok && c.Type == mvccpb.PUT {
			lowest, _ := parseHex(string(c.Kv.Value)) // a damaged bell has the whole line read
			if earlier, ok := s.rung[job]; !ok || position(lowest) < earlier {
				s.rung[job] = position(lowest)
			}
			rung = true
		} else if name, ok := strings.CutPrefix(key, requests); !ok || !strings.Contains(name, "/"+claimPrefix) {
			rest = append(rest, c)
		}
	}
	return rest, rung
}

// answerBells moves back the heads of the queues that have been written to.
func (s *queues) answerBells() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for job, lowest := range s.rung {
		if h := s.heads[job]; h != nil {
			h.from = min(h.from, lowest)
		} else {
			s.heads[job] = &head{cursor: cursor{from: lowest}, limit: 8}
		}
	}
	clear(s.rung)
}

// Claim takes tasks that are due off their queues, for each job at most what
// room says, and returns the requests that now hold them. Call it after each
// step's commit. It also returns when to call it again if nothing else happens,
// or the zero time. After any error the caller must Load again.
func (t *Term) Claim(ctx context.Context, now time.Time, room func(job string) int) (claims []Event, wake time.Time, err error) {
	s := t.queues
	s.answerBells()
	jobs := slices.SortedFunc(maps.Keys(s.heads), func(a, b string) int {
		return cmp.Or(cmp.Compare(s.heads[a].turn, s.heads[b].turn), cmp.Compare(a, b))
	})
	enough := s.turn + claimJobs
	for _, job := range jobs {
		h := s.heads[job]
		if !h.from.time().After(now) {
			free := room(job)
			if free <= 0 {
				continue // only a step can make room
			}
			if s.turn < enough {
				s.turn++
				h.turn = s.turn
				claim, err := t.claim(ctx, queue{t.App, job}, h, now, min(free, claimTasks))
				if err != nil {
					return nil, time.Time{}, err
				}
				claims = append(claims, claim...)
			}
		}
		if next := h.from.time(); wake.IsZero() || next.Before(wake) {
			wake = next
		}
	}
	return claims, wake, nil
}

// claim reads the head of a queue, and takes what is due there. It returns no
// request if nothing is, or if someone has changed those bundles meanwhile.
func (t *Term) claim(ctx context.Context, q queue, h *head, now time.Time, room int) ([]Event, error) {
	p, err := q.peek(ctx, waitingLine, &h.cursor, positionAt(now.Add(lookahead)), h.limit)
	if err != nil {
		return nil, err
	}
	tasks, left, next := p.take(now, room)
	h.limit = min(2*len(left)+2, claimBundles)
	if len(tasks) == 0 {
		h.from = max(h.from, next)
		return nil, nil
	}
	filed := RequestFiled{
		Job: q.job, Name: claimPrefix + hex(uint64(t.sequence)),
		Request: &storepb.Request{Action: &storepb.Request_Tasks{Tasks: &storepb.Tasks{Tasks: tasks}}},
	}
	var intact []clientv3.Cmp
	writes := []clientv3.Op{t.bump(), clientv3.OpPut(t.requestsOf(q.job)+filed.Name, encode(filed.Request))}
	for _, b := range left {
		intact, writes = append(intact, unchanged(q.bundleKey(b), b.revision)), append(writes, q.write(b))
	}
	var resp *clientv3.TxnResponse
	err = t.try(ctx, func(ctx context.Context) (err error) {
		resp, err = t.client.Txn(ctx).If(t.leading(), unchanged(t.key(sequenceKey), t.sequence)).
			Then(clientv3.OpTxn(intact, writes, nil)).Commit()
		return err
	})
	switch {
	case err != nil:
		return nil, fmt.Errorf("claim tasks of job %s: %w", q.job, err)
	case !resp.Succeeded:
		return nil, errOutOfSequence
	case !resp.Responses[0].GetResponseTxn().GetSucceeded():
		h.limit = max(len(left)/2, 1) // fewer bundles are less likely to be changed
		return nil, nil
	}
	t.sequence, h.from = resp.Header.GetRevision(), next
	filed.Filed = t.sequence
	return []Event{filed}, nil
}

// take picks the first tasks that are due. It returns what is left of the
// bundles that they were in, and where the line then begins.
func (p page) take(now time.Time, room int) (tasks []*storepb.Task, left []bundle, next position) {
	size := 0
	for _, b := range p.bundles {
		if b.position.time().After(now) {
			return tasks, left, b.position
		}
		n := 0
		for ; n < len(b.tasks) && len(tasks) < room && size < claimBytes; n++ {
			tasks, size = append(tasks, b.tasks[n]), size+proto.Size(b.tasks[n])
		}
		if b.tasks = b.tasks[n:]; n > 0 {
			left = append(left, b)
		}
		if len(b.tasks) > 0 {
			return tasks, left, b.position
		}
	}
	return tasks, left, p.next
}

// taskOperations files the tasks that a batch is done with, and marks those of
// retired jobs to be deleted: there may be too many for one transaction.
func (t *Term) taskOperations(b *Batch) (ops []clientv3.Op) {
	ends := map[string][]TaskEnd{}
	for _, end := range b.Tasks {
		ends[end.Job] = append(ends[end.Job], end)
	}
	for _, job := range b.Retired {
		if t.queues.answerBells(); t.queues.heads[job] != nil {
			q := queue{t.App, job}
			ops = append(ops, clientv3.OpPut(q.purgeKey(), ""), clientv3.OpDelete(q.bellKey()))
			delete(t.queues.heads, job)
			delete(ends, job)
		}
	}
	for _, job := range slices.Sorted(maps.Keys(ends)) {
		ops = append(ops, queue{t.App, job}.settle(ends[job], b.Number)...)
	}
	return ops
}

func (q queue) settle(ends []TaskEnd, batch uint64) (ops []clientv3.Op) {
	byFate := map[Fate][]placing{}
	for _, end := range ends {
		if end.Fate == FateSucceeded {
			end.Task = &storepb.Task{Key: end.Task.Key}
		}
		byFate[end.Fate] = append(byFate[end.Fate], placing{end.Task, end.At})
	}
	for _, b := range bundled(endedLine, byFate[FateSucceeded], batch) {
		ops = append(ops, q.write(b))
	}
	again := bundled(waitingLine, byFate[FateAgain], batch)
	for _, b := range append(bundled(failedLine, byFate[FateFailed], batch), again...) {
		ops = append(ops, q.insert(b)...)
	}
	if len(again) > 0 {
		ops = append(ops, q.ring(again[0]))
	}
	return ops
}
