package web

import (
	"fmt"
	"html/template"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/proto/apipb"
	"github.com/shardcron/shardcron/schedule"
)

func (l *locale) templateFuncs() template.FuncMap {
	return template.FuncMap{
		"t":           l.t,
		"count":       l.count,
		"parts":       l.parts,
		"part":        l.part,
		"bytes":       func(n int32) string { return humanize.IBytes(uint64(n)) },
		"taskURL":     taskURL,
		"ended":       ended,
		"failures":    failures,
		"where":       l.where,
		"skew":        l.skew,
		"moment":      l.momentIn,
		"words":       func(value fmt.Stringer) string { return l.t(words(value)) },
		"alertKind":   func(kind string) string { return l.t(strings.ReplaceAll(kind, "_", " ")) },
		"appURL":      appURL,
		"jobURL":      jobURL,
		"runURL":      runURL,
		"withParam":   withParam,
		"stateCounts": stateCounts,
		"slug":        slug,
		"number":      number,
		"comma":       humanize.Comma,
		"took":        took,
		"canRetry":    canRetry,
		"away":        away,
		"join":        strings.Join,
	}
}

// slug names the value of an enum in classes and URLs: "failing_over".
func slug(value fmt.Stringer) string {
	name := value.String()
	for _, prefix := range []string{"SHARD_STATE_", "JOB_STATE_", "ATTEMPT_STATE_", "OUTCOME_", "SOURCE_", "HINDRANCE_", "SHAPE_", "WHEN_", "STEP_STATE_", "TASK_STATE_"} {
		name = strings.TrimPrefix(name, prefix)
	}
	return strings.ToLower(name)
}

func words(value fmt.Stringer) string { return strings.ReplaceAll(slug(value), "_", " ") }

func number(n int32) string { return humanize.Comma(int64(n)) }

// parts counts the shards of a run, by what they stand for.
func (l *locale) parts(n int32, shape apipb.Shape) string {
	switch shape {
	case apipb.Shape_SHAPE_WORKFLOW:
		return l.count(n, "step")
	case apipb.Shape_SHAPE_MAP:
		return l.count(n, "subtask")
	case apipb.Shape_SHAPE_TASKS:
		return l.count(n, "task")
	default:
		return l.count(n, "shard")
	}
}

// part names one shard of a run.
func (l *locale) part(shard int32, shape apipb.Shape) string {
	if shape == apipb.Shape_SHAPE_MAP {
		return l.t("Subtask %d", shard)
	}
	return l.t("Shard %d", shard)
}

// where names what failed in a run of this shape, and on which instance.
func (l *locale) where(f *apipb.Failure, shape apipb.Shape) string {
	what := l.part(f.GetShard(), shape)
	switch {
	case f.GetListener() == "split":
		what = l.t("Split")
	case f.GetListener() == "reduce":
		what = l.t("Reduce")
	case f.GetListener() != "":
		what = l.t("The %s listener", f.GetListener())
	case f.GetTask() != "":
		what = l.t("Task %s", f.GetTask())
	case f.GetStep() != "":
		what = l.t("Step %s", f.GetStep())
	}
	if f.GetInstance() == "" {
		return what
	}
	return l.t("%s on %s", what, f.GetInstance())
}

// away reports whether a shard runs elsewhere than on its owner.
func away(a *apipb.Assignment) bool { return a.GetHolder().GetId() != a.GetOwner().GetId() }

// interval is a run or an attempt.
type interval interface {
	GetStartTime() *timestamppb.Timestamp
	GetEndTime() *timestamppb.Timestamp
}

// elapsed counts up to now for what has not ended, and is 0 for what has not begun.
func elapsed(i interval) time.Duration {
	switch {
	case i.GetStartTime() == nil:
		return 0
	case i.GetEndTime() == nil:
		return max(0, time.Since(i.GetStartTime().AsTime()))
	}
	return max(0, i.GetEndTime().AsTime().Sub(i.GetStartTime().AsTime()))
}

func took(i interval) string { return brief(elapsed(i)) }

func brief(d time.Duration) string {
	switch {
	case d < time.Second:
		d = d.Round(time.Millisecond)
	case d < time.Minute:
		d = d.Round(100 * time.Millisecond)
	default:
		d = d.Round(time.Second)
	}
	return field.FormatDuration(d)
}

// percent is a length in SVG. Charts use attributes, since the content security
// policy forbids inline styles.
func percent(share float64) string { return fmt.Sprintf("%.2f%%", 100*share) }

// skew says how far an instance's clock is off, if by enough to matter.
func (l *locale) skew(i *apipb.Instance) string {
	switch d := i.GetClockOffset().AsDuration().Round(time.Second); {
	case d > 0:
		return l.t("clock %s ahead", l.roughly(d))
	case d < 0:
		return l.t("clock %s behind", l.roughly(-d))
	}
	return ""
}

// moment is a time in the forms that pages show.
type moment struct {
	// Clock has the zone, and the date unless that is today's.
	Clock    string
	Relative string
	RFC3339  string
}

// location falls back on UTC. Times are still true, since they name their zone.
func location(zone string) *time.Location {
	if loaded, err := schedule.LoadZone(zone); err == nil {
		return loaded
	}
	return time.UTC
}

func (l *locale) momentIn(at *timestamppb.Timestamp, zone string) moment {
	return l.newMoment(at.AsTime().In(location(zone)), time.Now())
}

func (l *locale) newMoment(t, now time.Time) moment {
	// An offset, since an abbreviation such as CST stands for several zones.
	layout := "15:04:05 -07:00"
	if _, offset := t.Zone(); offset == 0 {
		layout = "15:04:05 UTC"
	}
	if t.Format(time.DateOnly) != now.In(t.Location()).Format(time.DateOnly) {
		layout = time.DateOnly + " " + layout
	}
	m := moment{Clock: t.Format(layout), RFC3339: t.Format(time.RFC3339)}
	switch d := t.Sub(now).Round(time.Second); {
	case d > 0:
		m.Relative = l.t("in %s", l.roughly(d))
	case d < 0:
		m.Relative = l.t("%s ago", l.roughly(-d))
	default:
		m.Relative = l.t("now")
	}
	return m
}

func (l *locale) roughly(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 2*time.Minute:
		return l.t("%ds", int64(d/time.Second))
	case d < 2*time.Hour:
		return l.t("%dm", int64(d/time.Minute))
	case d < 2*day:
		return l.t("%dh", int64(d/time.Hour))
	}
	return l.t("%d days", int64(d/day))
}
