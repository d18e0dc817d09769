package store

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"iter"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/protobuf/proto"

	"github.com/shardcron/shardcron/proto/storepb"
)

// A job's delayed tasks lie in bundles, and the bundles in three lines, each in
// order of time: those that wait, those that have failed, and the keys of those
// that are done. A pointer under each task's key names its bundle.
//
// Whoever takes a task out of a bundle compares that bundle, so a cancel and the
// leader's claim cannot both win. A claim and a success leave the pointer alone,
// so a task that goes well costs one put of its own and one delete.
const (
	pointerDir = "task/"
	// A bell is put by every write to its job's waiting line, and holds the lowest
	// position written. It lies in the range that the leader watches.
	bellDir = "queue/"
	// A mark here says that the job was retired, and its tasks are being deleted.
	purgeDir = "purge/"

	waitingLine = storepb.Line_LINE_UNSPECIFIED
	failedLine  = storepb.Line_LINE_FAILED
	endedLine   = storepb.Line_LINE_ENDED
)

// The bounds of a bundle. It is rewritten to take one task out, so it is small.
const (
	bundleTasks = 64
	bundleBytes = 32 << 10
	// bundleSpan is how much later than due a task may start for sharing a bundle.
	bundleSpan = 20 * time.Millisecond
)

// position is a place in a line: a time in milliseconds, and below it bits that
// spread the bundles of one instant, so that a read can take just some of them.
type position uint64

const spreadBits = 20

// positionAt returns the first position of the millisecond that t is in.
func positionAt(t time.Time) position { return position(max(t.UnixMilli(), 0)) << spreadBits }

func (p position) time() time.Time { return time.UnixMilli(int64(p >> spreadBits)) }

// queue names the keys of one job's tasks.
type queue struct {
	*App
	job string
}

func (q queue) pointerKey(key string) string { return q.prefix + pointerDir + q.job + "/" + key }
func (q queue) bellKey() string              { return q.prefix + bellDir + q.job }
func (q queue) purgeKey() string             { return q.prefix + purgeDir + q.job }

func (q queue) lineDir(line storepb.Line) string {
	switch line {
	case failedLine:
		return q.prefix + "failed/" + q.job + "/"
	case endedLine:
		return q.prefix + "ended/" + q.job + "/"
	default:
		return q.prefix + "due/" + q.job + "/"
	}
}

// ring tells the leader that bundles were written from first's millisecond on.
func (q queue) ring(first bundle) clientv3.Op {
	return clientv3.OpPut(q.bellKey(), hex(uint64(positionAt(first.position.time()))))
}

// bundle is some tasks that lie together in a line.
type bundle struct {
	line     storepb.Line
	position position
	id       uint64
	tasks    []*storepb.Task
	revision int64 // of its last write, if it has been read
}

func (b bundle) name() string { return hex(uint64(b.position)) + "/" + hex(b.id) }

func (q queue) bundleKey(b bundle) string { return q.lineDir(b.line) + b.name() }

// readBundle decodes a bundle. A damaged one is logged and has no tasks.
func (q queue) readBundle(line storepb.Line, kv *mvccpb.KeyValue) bundle {
	b, stored := bundle{line: line, revision: kv.ModRevision}, &storepb.Tasks{}
	var err error
	if b.position, b.id, err = parseBundleName(string(kv.Key[len(q.lineDir(line)):])); err == nil {
		err = unmarshal(kv, stored)
	}
	if err != nil {
		q.log.Error("a stored record is damaged", "key", string(kv.Key), "cause", err)
	}
	b.tasks = stored.Tasks
	return b
}

// placing is a task, and the time in microseconds at which it goes in a line.
type placing struct {
	task *storepb.Task
	at   int64
}

// bundled sorts tasks into new bundles, earliest first. salt is a number that no
// other write of the same tasks uses.
func bundled(line storepb.Line, tasks []placing, salt uint64) (bundles []bundle) {
	slices.SortStableFunc(tasks, func(a, b placing) int { return cmp.Compare(a.at, b.at) })
	for len(tasks) > 0 {
		name := fnv.New64a()
		_, _ = name.Write([]byte(tasks[0].task.Key + hex(salt))) // a hash takes all that it is given
		b, size := bundle{line: line, id: name.Sum64()}, 0
		for _, p := range tasks[:min(len(tasks), bundleTasks)] {
			if size >= bundleBytes || p.at-tasks[0].at > bundleSpan.Microseconds() {
				break
			}
			b.tasks, size = append(b.tasks, p.task), size+proto.Size(p.task)
			// The latest of its tasks, rounded up, so that none starts early.
			b.position = positionAt(time.UnixMicro(p.at+999)) | position(b.id%(1<<spreadBits))
		}
		bundles, tasks = append(bundles, b), tasks[len(b.tasks):]
	}
	return bundles
}

// write stores a bundle as it now is, and deletes one that has no tasks left.
func (q queue) write(b bundle) clientv3.Op {
	if len(b.tasks) == 0 {
		return clientv3.OpDelete(q.bundleKey(b))
	}
	return clientv3.OpPut(q.bundleKey(b), encode(&storepb.Tasks{Tasks: b.tasks}))
}

// insert stores a new bundle, and points its tasks at it.
func (q queue) insert(b bundle) []clientv3.Op {
	ops := append(make([]clientv3.Op, 0, len(b.tasks)+1), q.write(b))
	for _, t := range b.tasks {
		ops = append(ops, clientv3.OpPut(q.pointerKey(t.Key), encode(&storepb.TaskPointer{
			Line: b.line, Position: uint64(b.position), Id: b.id, Due: t.Due, EnqueuedAt: t.EnqueuedAt, Attempts: t.Attempts,
		})))
	}
	return ops
}

// encode is for records whose texts are known to be UTF-8, the one thing that can fail.
func encode(m proto.Message) string {
	value, _ := proto.Marshal(m)
	return string(value)
}

// batches cuts items into rows of which each ends before the item that would
// not fit, but has at least one.
func batches[T any](items []T, room load, weigh func(T) load) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		first, sum := 0, load{}
		for i, item := range items {
			if sum = sum.plus(weigh(item)); i > first && (sum.ops > room.ops || sum.bytes > room.bytes) {
				if !yield(items[first:i]) {
					return
				}
				first, sum = i, weigh(item)
			}
		}
		if first < len(items) {
			yield(items[first:])
		}
	}
}

// load is how much of a transaction something takes.
type load struct{ ops, bytes int }

func (l load) plus(other load) load { return load{l.ops + other.ops, l.bytes + other.bytes} }

// cursor walks a line. A range costs etcd time for every key in it, whatever its
// limit, and for every key deleted since the last compaction. So a cursor never
// goes back unless it is told to, and narrows its reads where bundles are dense.
type cursor struct {
	// No bundle lies before from.
	from position
	// width bounds the next read; 0 for no bound.
	width position
}

// crowd is about how many keys a cursor lets into one range.
const crowd = 128

// page is the first bundles of a stretch of a line.
type page struct {
	bundles []bundle
	// next is where a cursor goes on once all of them are dealt with.
	next position
}

// peek reads up to limit bundles before until, and moves the cursor up to the
// first. An empty page is the end only if the cursor has reached until.
func (q queue) peek(ctx context.Context, line storepb.Line, c *cursor, until position, limit int) (page, error) {
	if c.width > 0 && c.width < until-c.from {
		until = c.from + c.width
	}
	dir := q.lineDir(line)
	var resp *clientv3.GetResponse
	if err := q.try(ctx, func(ctx context.Context) (err error) {
		resp, err = q.client.Get(ctx, dir+hex(uint64(c.from)), clientv3.WithRange(dir+hex(uint64(until))), clientv3.WithLimit(int64(limit)))
		return err
	}); err != nil {
		return page{}, fmt.Errorf("read the tasks of job %s: %w", q.job, err)
	}
	p := page{next: until}
	for _, kv := range resp.Kvs {
		p.bundles = append(p.bundles, q.readBundle(line, kv))
	}
	if len(p.bundles) == 0 {
		c.from = until
	} else if c.from = max(c.from, p.bundles[0].position); resp.More {
		p.next = max(c.from, p.bundles[len(p.bundles)-1].position)
	}
	switch {
	case resp.Count > 4*crowd:
		c.width = max((until-c.from)/position(resp.Count/crowd), 1)
	case resp.Count >= crowd/4:
	case c.width < 1<<48:
		c.width *= 4
	default:
		c.width = 0
	}
	return p, nil
}

func parseBundleName(name string) (position, uint64, error) {
	first, second, _ := strings.Cut(name, "/")
	at, err := parseHex(first)
	if err != nil {
		return 0, 0, err
	}
	id, err := parseHex(second)
	return position(at), id, err
}
