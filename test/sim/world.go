package sim

import (
	"container/heap"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"time"

	"github.com/shardcron/shardcron/internal/store"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// world is one seed's time, chance and trace, and all that lives in it.
type world struct {
	now    time.Duration // true time, since epoch
	rand   *rand.Rand
	queue  queue
	queued int
	trace  io.Writer // may be nil
	plan   plan
	faulty bool

	net       *network
	root      *store.Store
	apps      []*app
	processes []*process // the live ones
	spawned   int
	evidence
	clients
}

type event struct {
	at    time.Duration
	order int
	by    *process
	do    func()
}

type queue []*event

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, k int) { q[i], q[k] = q[k], q[i] }

func (q queue) Less(i, k int) bool {
	return q[i].at < q[k].at || q[i].at == q[k].at && q[i].order < q[k].order
}

func (q *queue) Push(x any) {
	e, _ := x.(*event)
	*q = append(*q, e)
}

func (q *queue) Pop() any {
	e := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return e
}

// after has a process, or the world if that is nil, do something later. Nothing
// happens in a dead process, and a frozen one catches up in any order.
func (w *world) after(p *process, d time.Duration, do func()) {
	w.queued++
	heap.Push(&w.queue, &event{w.now + max(d, 0), w.queued, p, do})
}

func (w *world) runUntil(end time.Duration) {
	for len(w.faults) == 0 && w.queue[0].at <= end {
		e, _ := heap.Pop(&w.queue).(*event)
		switch w.now = e.at; {
		case e.by != nil && e.by.dead:
		case e.by != nil && w.now < e.by.frozenUntil:
			w.after(e.by, e.by.frozenUntil-w.now+w.skewed(time.Microsecond, 5*time.Millisecond), e.do)
		default:
			w.net.caller = e.by
			e.do()
		}
	}
	w.now = end
}

func (w *world) time() time.Time { return epoch.Add(w.now) }

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

// skewed returns a duration of which each order of magnitude is as likely.
func (w *world) skewed(least, most time.Duration) time.Duration {
	return time.Duration(float64(least) * math.Pow(float64(most)/float64(least), w.rand.Float64()))
}

func (w *world) latency() time.Duration {
	if w.faulty && w.chance(w.plan.delays) {
		return w.skewed(10*time.Millisecond, 4*time.Second)
	}
	return w.skewed(100*time.Microsecond, 5*time.Millisecond)
}

func pick[T any](w *world, among ...T) T { return among[w.rand.IntN(len(among))] }

func (w *world) log(p *process, format string, args ...any) {
	if w.trace == nil {
		return
	}
	name := "-"
	if p != nil {
		name = p.name
	}
	_, _ = fmt.Fprintf(w.trace, "%9.4f %-5s %s\n", w.now.Seconds(), name, fmt.Sprintf(format, args...))
}

func short(id store.InstanceID) string { return id.String()[12:] }
