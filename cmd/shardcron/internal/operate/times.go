package operate

import (
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/schedule"
)

const timeLayout = "2006-01-02 15:04:05 -07:00"

// when writes a time in this machine's zone.
func when(t *timestamppb.Timestamp) string { return whenIn(t, time.Local) }

func whenIn(t *timestamppb.Timestamp, zone *time.Location) string {
	if t == nil {
		return ""
	}
	return t.AsTime().In(zone).Format(timeLayout)
}

// shownZone is for output only, where any zone will do, since times carry their offset.
func shownZone(name string) *time.Location {
	zone, err := schedule.LoadZone(name)
	if err != nil {
		return time.UTC
	}
	return zone
}

// readTime reads the value of a flag, and returns nil if it is empty.
func readTime(flag, text string, zone *time.Location) (*timestamppb.Timestamp, error) {
	if text == "" {
		return nil, nil
	}
	t, err := schedule.Time(text).In(zone)
	if err != nil {
		return nil, remote.Failf(remote.Invalid, "--%s: %v", flag, err)
	}
	return timestamppb.New(t), nil
}

// readRange reads --from and --to. A date alone in --to takes in what has
// passed of that day.
func readRange(fromText, toText string, zone *time.Location) (from, to *timestamppb.Timestamp, err error) {
	if from, err = readTime("from", fromText, zone); err != nil {
		return nil, nil, err
	}
	if to, err = readTime("to", toText, zone); err != nil || to == nil {
		return from, nil, err
	}
	if day, now := to.AsTime().In(zone), time.Now(); !strings.Contains(toText, ":") && day.Before(now) {
		end := day.AddDate(0, 0, 1).Add(-time.Microsecond)
		if end.After(now) {
			end = now
		}
		to = timestamppb.New(end)
	}
	if from != nil && to.AsTime().Before(from.AsTime()) {
		return nil, nil, remote.Failf(remote.Invalid, "--to (%s) is before --from (%s); swap them", whenIn(to, zone), whenIn(from, zone))
	}
	return from, to, nil
}

// took is the time from start to end, or to now if there is no end yet.
func took(start, end *timestamppb.Timestamp) string {
	if start == nil {
		return ""
	}
	d := time.Since(start.AsTime())
	if end != nil {
		d = end.AsTime().Sub(start.AsTime())
	}
	if d >= time.Minute {
		d = d.Round(time.Second)
	}
	return field.FormatDuration(max(d, 0).Round(time.Millisecond))
}
