package operate

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/proto/apipb"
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

// word turns SHARD_STATE_FAILING_OVER into "failing over". Zero has no word.
func word(e protoreflect.Enum) string {
	values := e.Descriptor().Values()
	value := values.ByNumber(e.Number())
	if e.Number() == 0 {
		return ""
	}
	if value == nil { // from a newer console
		return "unknown"
	}
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(value.Name()), prefix), "_", " "))
}

func number(n int32) string { return strconv.Itoa(int(n)) }

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}

// given returns text if the condition holds, for [join] and for facts.
func given(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func some(n int32, what string) string { return given(n > 0, number(n)+" "+what) }

// unit returns what the shards of a shape are called.
func unit(shape apipb.Shape) string {
	return cmp.Or(map[apipb.Shape]string{
		apipb.Shape_SHAPE_MAP: "subtasks", apipb.Shape_SHAPE_TASKS: "tasks", apipb.Shape_SHAPE_WORKFLOW: "steps",
	}[shape], "shards")
}

func shardStates(c *apipb.ShardCounts) string {
	return join(", ", some(c.GetStuck(), "stuck"), some(c.GetFailingOver(), "failing over"), some(c.GetRetrying(), "retrying"),
		some(c.GetRunning(), "running"), some(c.GetWaiting(), "waiting"), some(c.GetParked(), "parked"),
		some(c.GetDisabled(), "disabled"), some(c.GetIdle(), "idle"))
}

func progress(done, total int64) string {
	if total > 0 {
		return fmt.Sprintf("%d/%d", done, total)
	}
	return given(done > 0, strconv.FormatInt(done, 10))
}

// failure says what failed, where and why.
func failure(f *apipb.Failure) string {
	if f == nil {
		return ""
	}
	what := cmp.Or(f.GetListener(), given(f.GetStep() != "", "step "+f.GetStep()), given(f.GetTask() != "", "task "+f.GetTask()), "shard "+number(f.GetShard()))
	return join(": ", join(" on ", what, f.GetInstance()), screen.Brief(f.GetError()))
}
