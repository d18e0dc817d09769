package importer

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/schedule"
	"github.com/shardcron/shardcron/sdk"
)

const (
	// quartzPriority is a trigger's unless it sets one. It becomes 0, the default here.
	quartzPriority = 5
	// atOnce is the shortest initial_delay.
	atOnce = 10 * time.Millisecond
)

// quartzTrigger is a trigger, with what Quartz sets on it and shardcron on its job.
type quartzTrigger struct {
	sdk.Trigger
	jobSettings
	name     string
	place    place
	data     map[string]string
	comments []string
	notes    []note
}

type jobSettings struct {
	zone, calendar string
	misfire        job.Misfire
	priority       int
}

func (t *quartzTrigger) notef(k kind, format string, args ...any) {
	t.notes = append(t.notes, note{k, t.place, fmt.Sprintf(format, args...)})
}

// groupTriggers returns at least one group, which is empty for a manual job.
func (c *conversion) groupTriggers(elements []*element) [][]*quartzTrigger {
	groups, index := [][]*quartzTrigger{nil}, map[string]int{}
	for _, e := range elements {
		faults := len(c.faults)
		t := c.readTrigger(e)
		if len(c.faults) > faults {
			continue
		}
		if neverFires(t.Trigger, cmp.Or(t.zone, c.Zone)) {
			c.notef(lost, t.place, "the trigger %.200q, which never fires.", t.name)
			continue
		}
		id := fmt.Sprintf("%#v %q", t.jobSettings, t.data)
		if _, ok := index[id]; !ok {
			if index[id] = len(index); len(index) > len(groups) {
				groups = append(groups, nil)
			}
		}
		groups[index[id]] = append(groups[index[id]], t)
	}
	return groups
}

func (c *conversion) setTriggers(d *draft, group []*quartzTrigger) {
	first := group[0]
	d.Zone, d.Misfire, d.Priority = first.zone, first.misfire, first.priority
	for _, t := range group {
		d.Triggers, d.comments, d.notes = append(d.Triggers, t.Trigger), append(d.comments, t.comments...), append(d.notes, t.notes...)
	}
	if len(group) == 1 {
		t := first.Trigger
		d.Triggers, d.Cron, d.Dialect, d.Every, d.Interval, d.At = nil, t.Cron, t.Dialect, t.Every, t.Interval, t.At
		d.InitialDelay, d.Start, d.End, d.Repeat = t.InitialDelay, t.Start, t.End, t.Repeat
	} else {
		c.notef(differs, first.place, "Where triggers of one job fall on the same instant, it runs once. Quartz ran it for each.")
	}
	if first.calendar != "" {
		name := cmp.Or(cleanName(first.calendar), "calendar")
		d.Calendars, c.calendars[name] = []string{name}, sdk.Calendar{}
		d.notef(lost, first.place, "the days of the calendar %s, which Java code defined. It excludes nothing until you fill it in under calendars.", name)
	}
}

func (c *conversion) readTrigger(e *element) *quartzTrigger {
	t := &quartzTrigger{name: keyOf(e, "").name, place: e.place, data: dataMap(e), comments: e.comments}
	if description := e.text("description"); description != "" {
		t.comments = append(t.comments, "Trigger "+t.name+": "+description)
	}
	t.calendar, t.priority = e.text("calendar-name"), int(c.whole(e, "priority", quartzPriority, 0, math.MaxInt32))-quartzPriority
	t.Start, t.End = c.dateTime(e, "start-time"), c.dateTime(e, "end-time")
	if seconds := c.whole(e, "start-time-seconds-in-future", -1, 0, math.MaxInt32); seconds >= 0 {
		t.Start, t.InitialDelay = "", max(time.Duration(seconds)*time.Second, atOnce)
	}
	switch e.name {
	case "cron":
		c.readCronTrigger(e, t)
	case "simple":
		c.readSimpleTrigger(e, t)
	default:
		c.readIntervalTrigger(e, t)
	}
	if t.Cron == "" && t.Interval == "" && t.At == "" && t.Start == "" {
		t.InitialDelay = max(t.InitialDelay, atOnce) // Without it, every would count from 1970.
	}
	if t.InitialDelay != 0 || t.Interval != "" && t.Start == "" {
		c.notef(differs, t.place, "A trigger with no start-time counts from when it is first deployed. Quartz began it anew each time that it loaded the file.")
	}
	c.readMisfire(e, t)
	return t
}

func (c *conversion) readCronTrigger(e *element, t *quartzTrigger) {
	t.Cron, t.Dialect, t.zone = e.text("cron-expression"), "quartz", e.text("time-zone")
	if t.Cron == "" {
		c.failf(e.place, "add one", "the trigger has no <cron-expression>")
	}
	if t.zone == "" {
		c.needHostZone(e.place)
	}
	c.noteDaylightSaving(t.Cron, t.Dialect, t.zone)
}

func (c *conversion) readSimpleTrigger(e *element, t *quartzTrigger) {
	count := c.whole(e, "repeat-count", 0, -1, math.MaxInt32-1)
	interval := time.Duration(c.whole(e, "repeat-interval", 0, 0, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
	if start, err := time.Parse(time.RFC3339, string(t.Start)); err == nil && count >= 0 && start.Before(time.Now()) {
		t.notef(differs, "its start-time has passed, and times before it is deployed do not run. Quartz could fire for them when it loaded the file.")
	}
	switch {
	case count == 0 && t.End != "":
		t.notef(lost, "the end-time of a trigger that fires once.")
		fallthrough
	case count == 0:
		t.At, t.Start, t.End = t.Start, "", ""
	case interval == 0:
		c.failf(e.place, "give it in milliseconds", "the trigger repeats and has no <repeat-interval>, which Quartz refuses too")
	default:
		t.Every, t.Repeat = interval, int(count)+1 // -1, for ever, becomes no limit.
	}
}

func (c *conversion) readIntervalTrigger(e *element, t *quartzTrigger) {
	const tenYears = 10 * 366 * 24 * 3600
	count := c.whole(e, "repeat-interval", 0, 1, tenYears)
	lengths := map[string]int64{"second": 1, "minute": 60, "hour": 3600}
	switch unit := strings.ToLower(e.text("repeat-interval-unit")); {
	case count == 0:
		c.failf(e.place, "give a number of 1 or more", "the trigger has no usable <repeat-interval>")
	case lengths[unit] > 0:
		t.Every = time.Duration(min(count*lengths[unit], tenYears+1)) * time.Second
	case unit == "day" || unit == "week" || unit == "month" || unit == "year":
		if t.Interval = fmt.Sprintf("%d %s", count, unit); count > 1 {
			t.Interval += "s"
		}
		c.needHostZone(e.place)
		const shortestMonth = 28
		if start, err := time.Parse(time.RFC3339, string(t.Start)); err == nil && unit == "month" && start.Day() > shortestMonth {
			t.notef(differs, "after a short month it returns to day %d, where Quartz stayed on the earlier day.", start.Day())
		}
	default:
		c.failf(e.place, "use SECOND, MINUTE, HOUR, DAY, WEEK, MONTH or YEAR", "<repeat-interval-unit> is missing or unknown")
	}
}

func (c *conversion) readMisfire(e *element, t *quartzTrigger) {
	instruction := strings.TrimPrefix(strings.ToUpper(e.text("misfire-instruction")), "MISFIRE_INSTRUCTION_")
	repeats := e.name == "simple" && t.Every != 0
	switch instruction {
	case "", "SMART_POLICY":
		if t.misfire = sdk.MisfireOnce; repeats && t.Repeat == 0 {
			t.misfire = sdk.MisfireSkip
		}
	case "FIRE_ONCE_NOW", "FIRE_NOW", "RESCHEDULE_NOW_WITH_EXISTING_REPEAT_COUNT", "RESCHEDULE_NOW_WITH_REMAINING_REPEAT_COUNT":
		t.misfire = sdk.MisfireOnce
	case "DO_NOTHING", "RESCHEDULE_NEXT_WITH_EXISTING_COUNT", "RESCHEDULE_NEXT_WITH_REMAINING_COUNT":
		t.misfire = sdk.MisfireSkip
	case "IGNORE_MISFIRE_POLICY":
		t.misfire = sdk.MisfireAll
		t.notef(differs, "no more missed fires are made up than misfire_limit allows.")
	default:
		c.failf(e.place, "use one such as MISFIRE_INSTRUCTION_SMART_POLICY", "<misfire-instruction> is not one of Quartz's")
	}
	if repeats && t.misfire == sdk.MisfireOnce {
		t.notef(differs, "after a misfire it keeps its times, and missed ones count towards repeat. Quartz began anew from that moment.")
	}
}

// whole reads a number between two bounds. It returns fallback for none, or for a bad one.
func (c *conversion) whole(e *element, name string, fallback, least, most int64) int64 {
	text := e.text(name)
	number, err := strconv.ParseInt(text, 10, 64)
	if err == nil && number >= least && number <= most {
		return number
	}
	if text != "" {
		c.failf(e.place, fmt.Sprintf("use %d to %d", least, most), "<%s> is not a whole number in range", name)
	}
	return fallback
}

// dateTime reads an xs:dateTime. One with no offset is in the host's zone, even
// where the trigger has its own, so the result always has an offset.
func (c *conversion) dateTime(e *element, name string) sdk.Time {
	text := e.text(name)
	if _, err := time.Parse(time.RFC3339, text); err == nil || text == "" {
		return sdk.Time(text)
	}
	zone, _ := schedule.LoadZone(c.Zone) // It was checked at the start.
	local, err := time.ParseInLocation("2006-01-02T15:04:05", text, zone)
	if err != nil {
		c.failf(e.place, "write one such as 2030-01-31T08:00:00, with or without Z or +08:00", "<%s> is not a date and time", name)
		return ""
	}
	c.needHostZone(e.place)
	return sdk.Time(local.Format(time.RFC3339Nano))
}
