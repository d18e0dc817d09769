//go:build unix

package main

import (
	"math"
	"math/bits"
	"sync"
	"time"
)

// Lag is counted in microseconds, in buckets that keep its leading bits. That
// is exact to about 3%, in fixed memory.
const (
	keptBits   = 6
	perOctave  = 1 << (keptBits - 1)
	lagBuckets = 64 * perOctave
)

func bucketOf(lag time.Duration) int {
	micros := uint64(max(lag.Microseconds(), 0))
	dropped := max(bits.Len64(micros)-keptBits, 0)
	return dropped*perOctave + int(micros>>dropped)
}

// ceilingOf returns a lag just above all those in a bucket.
func ceilingOf(bucket int) time.Duration {
	dropped := max(bucket/perOctave-1, 0)
	return time.Duration(bucket-dropped*perOctave+1) << dropped * time.Microsecond
}

// due is how many shard runs fall in the measured time.
func (s settings) due() int { return s.Jobs * s.Shards * int(s.Duration/time.Second) }

// A counter takes note of handlers as they start.
type counter struct {
	settings
	firstFire time.Time

	mu    sync.Mutex
	total tally
}

func newCounter(s settings, firstFire time.Time) *counter {
	return &counter{settings: s, firstFire: firstFire, total: tally{Seen: make([]uint64, (s.due()+63)/64)}}
}

func (c *counter) add(job, shard int, fire time.Time, lag time.Duration) {
	offset := fire.Sub(c.firstFire)
	if offset < 0 || offset >= c.Duration {
		return
	}
	_, before := c.shardsOf(job)
	bit := int(offset/time.Second)*c.Jobs*c.Shards + before + shard
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total.Lags[bucketOf(lag)]++
	c.total.Seen[bit/64] |= 1 << (bit % 64)
}

func (c *counter) tally() (t tally) {
	c.mu.Lock()
	defer c.mu.Unlock()
	t.merge(c.total)
	return t
}

// A tally is a counter's figures, which add up across processes.
type tally struct {
	Seen []uint64 // one bit for each due shard run
	Lags [lagBuckets]int64
}

func (t *tally) merge(other tally) {
	if len(t.Seen) == 0 {
		t.Seen = make([]uint64, len(other.Seen))
	}
	for i, word := range other.Seen {
		t.Seen[i] |= word
	}
	for i, n := range other.Lags {
		t.Lags[i] += n
	}
}

// starts counts the calls of handlers.
func (t *tally) starts() (n int) {
	for _, count := range t.Lags {
		n += int(count)
	}
	return n
}

// ran counts the shard runs that started at least once.
func (t *tally) ran() (n int) {
	for _, word := range t.Seen {
		n += bits.OnesCount64(word)
	}
	return n
}

// lag returns the lag that the given share of starts stayed under.
func (t *tally) lag(share float64) time.Duration {
	left := int64(math.Ceil(share * float64(t.starts())))
	for bucket, n := range t.Lags {
		if left -= n; left <= 0 {
			return ceilingOf(bucket)
		}
	}
	return 0
}
