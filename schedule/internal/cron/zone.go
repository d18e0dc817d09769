package cron

import "time"

// Next returns the first fire strictly after the given instant, in UTC.
//
// A fixed time of day fires once even if the clock skips it (at the end of the
// gap) or repeats it (on the first pass). An expression with * or a step in its
// minute or hour field is a rhythm, and fires whenever the clock matches.
func (e *Expr) Next(after time.Time, zone *time.Location) (time.Time, bool) {
	from := after.Unix() + 1
	for leaps := 0; leaps < maxLeaps; {
		p := periodAt(from, zone)
		reading := from + p.offset
		if e.fixed && p.start != -forever {
			// Resume at the reading where the clock left off. That leaves out
			// repeated readings and, at the very start, takes in skipped ones.
			leftOff := p.start + offsetAt(p.start-1, zone)
			if from == p.start || leftOff > reading {
				reading = leftOff
			}
		}
		match, ok := e.firstMatch(reading)
		at := max(match-p.offset, from)
		switch {
		case ok && at < p.end:
			return time.Unix(at, 0).UTC(), true
		case p.end-from <= widestShift:
			// The clock may be about to go back, to a match before this reading.
			from = p.end
		case !ok:
			return time.Time{}, false
		default:
			// No change of offset between here and the match can reveal another.
			from = max(p.end, at-widestShift)
			leaps++
		}
	}
	return time.Time{}, false
}

// Resolve returns, in UTC, the instant at which a zone's clock shows a date and
// time of day. A skipped time gives the end of the gap, and a repeated one the
// first pass. Values out of range carry over, as in [time.Date].
func Resolve(year int, month time.Month, day, secondOfDay int, zone *time.Location) time.Time {
	reading := time.Date(year, month, day, 0, 0, secondOfDay, 0, time.UTC).Unix()
	for from := reading - widestShift; ; {
		p := periodAt(from, zone)
		if at := max(reading-p.offset, from); at < p.end {
			return time.Unix(at, 0).UTC()
		}
		from = p.end
	}
}

// OffsetEnd returns, in UTC, a time after t before which the zone keeps its
// offset. It returns false if the zone keeps it for ever.
func OffsetEnd(t time.Time, zone *time.Location) (time.Time, bool) {
	end := periodAt(t.Unix(), zone).end
	return time.Unix(end, 0).UTC(), end != forever
}

// Instants here are Unix seconds. A reading is what a wall clock shows, counted
// as if the clock were in UTC.
const (
	secondsPerDay = 24 * 60 * 60
	// widestShift exceeds every offset from UTC, and every change of one.
	widestShift = 2 * secondsPerDay
	forever     = 1 << 61
	// maxLeaps ends the search for a rhythm whose every match falls in a gap,
	// as "* 2 * * *" would if kept to the day the clock goes forward. Each leap
	// passes one gap, and dates fall on the same weekdays again within 40 years.
	maxLeaps = 64
)

// period is a stretch of time in which a zone keeps one offset from UTC.
type period struct{ start, end, offset int64 }

func periodAt(instant int64, zone *time.Location) period {
	p := period{start: -forever, end: forever, offset: offsetAt(instant, zone)}
	start, end := time.Unix(instant, 0).In(zone).ZoneBounds()
	if !start.IsZero() {
		p.start = start.Unix()
	}
	if !end.IsZero() {
		p.end = end.Unix()
	}
	// Past a zone's listed transitions, ZoneBounds ends each year after 365
	// days, so on a leap year's last day it gives an end that has gone by.
	if p.end <= instant {
		p.end += secondsPerDay
	}
	return p
}

func offsetAt(instant int64, zone *time.Location) int64 {
	_, seconds := time.Unix(instant, 0).In(zone).Zone()
	return int64(seconds)
}
