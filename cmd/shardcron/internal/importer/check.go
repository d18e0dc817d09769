package importer

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/schedule"
	"github.com/shardcron/shardcron/sdk"
)

// maxName leaves room for a number within the limit on names.
const maxName = 120

// nameWord is a part of a name that can stay. Marks may follow its start.
var nameWord = regexp.MustCompile(`[\pL\p{Nd}_][\pL\pM\p{Nd}_.-]*`)

// cleanName returns the nearest valid name, or "".
func cleanName(name string) string {
	if job.CheckName(name) == nil {
		return name
	}
	name = strings.Join(nameWord.FindAllString(name, -1), "-")
	return strings.ToValidUTF8(name[:min(len(name), maxName)], "")
}

// add keeps a draft, under the nearest name to its own that is valid and free.
func (c *conversion) add(d *draft) {
	base := cmp.Or(cleanName(d.Name), "job")
	d.Name = base
	for c.names[d.Name] > 0 {
		c.names[base]++
		d.Name = fmt.Sprintf("%s-%d", base, c.names[base])
	}
	c.names[d.Name] = 1
	c.drafts = append(c.drafts, d)
}

func (c *conversion) tooManyJobs() bool { return len(c.drafts) > maxJobs }

// addNamed is add for a job that had a name, so that a new one is news.
func (c *conversion) addNamed(d *draft) {
	name := d.Name
	if c.add(d); d.Name != name {
		d.notef(differs, d.place, "it was named %.200q, which is taken or has characters that names cannot.", name)
	}
}

// neverFires spots a date such as 31 February, with which people switch a job
// off. The SDK would refuse it.
func neverFires(t sdk.Trigger, zone string) bool {
	s, err := schedule.Compile(schedule.Spec{Triggers: []sdk.Trigger{t}, Zone: zone})
	return err == nil && s.CheckFires() != nil
}

// setCron schedules a job, whose Zone is empty if it followed the host's.
func (c *conversion) setCron(d *draft, at place, expression, dialect string) {
	if neverFires(sdk.Trigger{Cron: expression, Dialect: dialect}, d.Zone) {
		d.notef(toCheck, at, "%q never fires, so the job is manual.", expression)
		return
	}
	if d.Zone == "" {
		c.needHostZone(at)
	}
	d.Cron, d.Dialect = expression, dialect
	c.noteDaylightSaving(expression, dialect, d.Zone)
}

// steppedRange matches a minute or an hour such as 1-5/2, in an expression that has a * in neither.
var steppedRange = regexp.MustCompile(`^(?:[^* ]*/[^* ]* [^* ]+|[^* ]+ [^* ]*/[^* ]*) `)

// noteDaylightSaving speaks only of zones whose clocks change this year.
func (c *conversion) noteDaylightSaving(expression, dialect, zoneName string) {
	zone, err := schedule.LoadZone(cmp.Or(zoneName, c.Zone))
	if err != nil {
		return
	}
	inSummer := func(month time.Month) bool { return time.Date(time.Now().Year(), month, 1, 0, 0, 0, 0, zone).IsDST() }
	switch {
	case !inSummer(time.January) && !inSummer(time.July):
	case dialect == "quartz":
		c.notef(differs, place{}, "When the clocks change, a fixed time that they skip fires after the gap, and a frequent job runs through both passes of a repeated hour. Quartz left those fires out.")
	case steppedRange.MatchString(expression):
		c.notef(differs, place{}, "When the clocks change, a range with a step, such as 1-5/2, follows them as */2 does. Cron took it for fixed times; write a list for that.")
	}
}

// check has the SDK judge the drafts, and points its faults at the sources.
func (c *conversion) check() {
	if c.tooManyJobs() {
		c.failf(c.drafts[maxJobs].place, "split them among several apps", "there are more than %d jobs", maxJobs)
		return
	}
	if len(c.drafts) == 0 && len(c.faults) == 0 {
		c.failf(place{path: c.sources[0].path}, "check that the file and the format are the right ones", "no job was found")
	}
	cfg := sdk.Config{App: c.App, Zone: c.Zone, Calendars: c.calendars, Handlers: map[string]sdk.Handler{}}
	places, checked := map[string]place{}, map[*environment]bool{}
	for _, d := range c.drafts {
		places[d.Name] = d.place
		cfg.Jobs = append(cfg.Jobs, d.Job)
		switch {
		case d.script != nil:
			script := *d.script
			if d.env != nil && !checked[d.env] {
				script.Env, checked[d.env] = d.env.variables, true
			}
			cfg.Handlers[d.Name] = script
		case d.http != nil:
			request := *d.http
			if strings.Contains(strings.ReplaceAll(request.URL, "$${", ""), "${") {
				request.URL = "http://from-the-environment" // The agent checks the real one.
			}
			cfg.Handlers[d.Name] = request
		}
	}
	_, err := sdk.New(cfg)
	var faults field.Errors
	faults.Add(err)
	for _, f := range faults {
		at := place{path: c.sources[0].path}
		if len(f.Path) > 1 && f.Path[0] == "jobs" {
			at, f.Path = places[f.Path[1]], f.Path[1:]
		}
		c.fail(at, f)
	}
}
