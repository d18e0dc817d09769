package schedule

import (
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Any instance may lead, including one on a host with no zone files.
	"unicode"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/schedule/internal/cron"
)

// zones remembers each *time.Location by name. time.LoadLocation reads a file
// on every call, and a new leader compiles all its schedules at once.
var zones sync.Map

// LoadZone returns the time zone with an IANA name such as "Asia/Shanghai", or
// with a fixed offset such as "GMT+08:00". The empty name means UTC.
func LoadZone(name string) (*time.Location, error) {
	if name == "" || name == "UTC" {
		return time.UTC, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	const remedy = "use an IANA name such as Asia/Shanghai, America/New_York or UTC, or an offset such as GMT+08:00"
	if name == "Local" || name == "localtime" {
		return nil, &field.Error{Cause: "the host's zone would change whenever another host leads", Remedy: remedy}
	}
	if zone, ok := fixedZone(name); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	// IANA names start with a capital. The rest, such as right/UTC, exist on some hosts only.
	if err != nil || !unicode.IsUpper(rune(name[0])) {
		return nil, &field.Error{Cause: fmt.Sprintf("%.64q is not a known time zone", name), Remedy: remedy}
	}
	zones.Store(name, zone)
	return zone, nil
}

// fixedZone reads an offset as Java does: GMT+8 is east of Greenwich.
func fixedZone(name string) (*time.Location, bool) {
	offset := strings.ToUpper(name)
	if strings.HasPrefix(offset, "GMT") || strings.HasPrefix(offset, "UTC") {
		offset = offset[3:]
	}
	for _, layout := range []string{"15", "15:04", "1504"} {
		for sign, factor := range map[string]int{"+": 1, "-": -1} {
			const maxOffset = 18 * 3600
			if t, err := time.Parse(sign+layout, offset); err == nil && secondOfDay(t) <= maxOffset {
				return time.FixedZone("GMT"+sign+t.Format("15:04"), factor*secondOfDay(t)), true
			}
		}
	}
	return nil, false
}

func offsetAt(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}

// offsetHoldsUntil returns a time after t before which the zone keeps its offset.
func offsetHoldsUntil(t time.Time, zone *time.Location) time.Time {
	if end, ends := cron.OffsetEnd(t, zone); ends {
		return end
	}
	return horizon()
}
