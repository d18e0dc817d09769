package schedule

import "time"

// maxCounted is how many older fires Due steps through before it gives up
// counting. It bounds what a long outage costs the next leader for each job.
const maxCounted = 1000

// Due holds the fires in a stretch of time.
type Due struct {
	// Newest holds the last fires, oldest first.
	Newest []time.Time
	// Older sums up the fires before those. Its Count is zero if there are none.
	Older Span
}

// Span sums up a row of consecutive fires.
type Span struct {
	// First and Last are fires, and are always exact.
	First, Last time.Time
	// Count is the number of fires.
	Count int64
	// AtLeast says that counting gave up, so Count is a lower bound.
	AtLeast bool
}

// Due returns the fires in (after, until], listing the last keep of them. Its
// cost follows keep, not the number of fires.
func (s *Schedule) Due(after, until time.Time, keep int) Due {
	keep = max(keep, 0)
	if len(s.triggers) == 1 && len(s.calendars) == 0 {
		t := s.triggers[0]
		if g, ok := t.rule.(grid); ok {
			g.origin = g.origin.Add(s.offset)
			return g.due(later(after, justBefore(t.first).Add(s.offset)), earlier(until, t.last.Add(s.offset)), keep)
		}
	}

	fires, complete := s.list(after, until, keep+maxCounted)
	if len(fires) <= keep {
		return Due{Newest: fires}
	}
	older := Span{First: fires[0], Count: int64(len(fires) - keep), AtLeast: !complete}
	if !complete {
		fires = s.tail(after, until, keep+1)
	}
	older.Last = fires[len(fires)-keep-1]
	return Due{Newest: append([]time.Time(nil), fires[len(fires)-keep:]...), Older: older}
}

// list returns the first limit fires in (after, until], and whether that is all of them.
func (s *Schedule) list(after, until time.Time, limit int) (fires []time.Time, complete bool) {
	for {
		at, ok := s.next(after, until)
		if !ok {
			return fires, true
		}
		if len(fires) == limit {
			return fires, false
		}
		fires, after = append(fires, at), at
	}
}

// tail returns the last n to 2n fires in (after, until], which must hold at
// least n. Triggers only step forward, so it bisects for a place to start from.
func (s *Schedule) tail(after, until time.Time, n int) []time.Time {
	early, late := after, until
	for {
		middle := early.Add(late.Sub(early) / 2)
		fires, complete := s.list(middle, until, 2*n)
		switch {
		case !complete:
			early = middle
		case len(fires) < n:
			late = middle
		default:
			return fires
		}
	}
}

// due is Due by arithmetic, so its count is always exact.
func (g grid) due(after, until time.Time, keep int) Due {
	var due Due
	first, last := g.index(after)+1, g.index(until)
	firstKept := max(first, last-int64(keep)+1)
	if firstKept > first {
		due.Older = Span{First: g.at(first), Last: g.at(firstKept - 1), Count: firstKept - first}
	}
	for i := firstKept; i <= last; i++ {
		due.Newest = append(due.Newest, g.at(i))
	}
	return due
}
