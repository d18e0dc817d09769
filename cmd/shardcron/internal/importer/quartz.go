package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/shardcron/shardcron/sdk"
)

const quartzPreamble = `Imported from Quartz. As there, a run starts even if the last one is still going (overlap: allow), and one that
dies with its host is restarted only if the job had recover (failover). A job's data map is its param, as JSON.`

const (
	defaultGroup = "DEFAULT"
	nativeJob    = "org.quartz.jobs.NativeJob"
)

// quartzKey identifies a job.
type quartzKey struct{ group, name string }

func keyOf(e *element, prefix string) quartzKey {
	return quartzKey{cmp.Or(e.text(prefix+"group"), defaultGroup), e.text(prefix + "name")}
}

func (k quartzKey) String() string {
	if k.group == defaultGroup {
		return k.name
	}
	return k.group + "." + k.name
}

func (c *conversion) readQuartz() error {
	c.preamble = quartzPreamble
	var roots, jobs, triggers []*element
	for _, s := range c.sources {
		file, err := parseXML(s)
		if err != nil {
			return err
		}
		if len(file.children) != 1 || file.children[0].name != "job-scheduling-data" {
			return fmt.Errorf("%s: the file is not one <job-scheduling-data> element; give the XML of Quartz 1.8 or later, often quartz_data.xml, and not Spring's beans", s.path)
		}
		root := file.children[0]
		roots = append(roots, root)
		c.noteDirectives(root)
		for _, section := range root.all("schedule") {
			jobs = append(jobs, section.all("job")...)
			for _, wrapper := range section.all("trigger") {
				// date-interval is Quartz 1.8's name for calendar-interval.
				for _, e := range slices.Concat(wrapper.all("cron"), wrapper.all("simple"), wrapper.all("calendar-interval"), wrapper.all("date-interval")) {
					e.comments = slices.Concat(wrapper.comments, e.comments)
					triggers = append(triggers, e)
				}
			}
		}
	}
	c.convertQuartzJobs(jobs, triggers)
	for _, root := range roots {
		root.unread(func(at place, what string) { c.notef(lost, at, "%s, here and wherever else it stands.", what) })
	}
	return nil
}

func (c *conversion) noteDirectives(root *element) {
	for _, e := range root.all("pre-processing-commands") {
		e.skip()
		c.notef(lost, e.place, "pre-processing-commands. Nothing is deleted when a file is loaded.")
	}
	for _, e := range root.all("processing-directives") {
		e.skip()
		c.notef(lost, e.place, "processing-directives. A deployed file always applies, and operators' edits stay on top of it.")
	}
}

func (c *conversion) convertQuartzJobs(jobs, triggers []*element) {
	declared, byJob := map[quartzKey]place{}, map[quartzKey][]*element{}
	for _, e := range triggers {
		key := keyOf(e, "job-")
		byJob[key] = append(byJob[key], e)
	}
	for _, e := range jobs {
		key := keyOf(e, "")
		if first, again := declared[key]; again {
			c.failf(e.place, "rename or remove one of them", "the job %.200q is also declared at %s", key, first)
		} else if key.name == "" {
			c.failf(e.place, "add one", "the job has no <name>")
		} else {
			declared[key] = e.place
			c.convertQuartzJob(key, e, byJob[key])
		}
	}
	for _, e := range triggers {
		if key := keyOf(e, "job-"); declared[key] == (place{}) {
			e.skip()
			c.notef(lost, e.place, "the triggers of %.200q, as no file declares that job. Name its file too, or correct job-name and job-group.", key)
		}
	}
}

// convertQuartzJob adds one job for each set of triggers that agree on what is a
// job's setting here.
func (c *conversion) convertQuartzJob(key quartzKey, e *element, elements []*element) {
	class, data, description := e.text("job-class"), dataMap(e), e.text("description")
	e.text("durability") // Every job is kept, with or without a trigger.
	recovers := strings.EqualFold(e.text("recover"), "true")
	if text := e.text("recover"); !recovers && text != "" && !strings.EqualFold(text, "false") {
		c.failf(e.place, "write true or false", "<recover> is neither true nor false")
	}
	groups := c.groupTriggers(elements)
	for i, group := range groups {
		d := &draft{place: e.place, comments: slices.Clone(e.comments), Job: sdk.Job{
			Name: key.String(), Description: description, Overlap: sdk.OverlapAllow, Failover: new(recovers),
		}}
		merged := maps.Clone(data)
		if len(group) > 0 {
			maps.Copy(merged, group[0].data)
			c.setTriggers(d, group)
		}
		if i > 0 {
			d.Name += "." + group[0].name
			d.notef(differs, group[0].place, "this was a trigger of %.200s. It is a job of its own, as its zone, misfire, priority, calendar or data differ.", key)
		}
		if class == nativeJob {
			c.setNativeScript(d, merged)
		} else {
			d.notef(needsCode, e.place, "it ran %s.", cmp.Or(shownKey(class), "Java code"))
			c.notef(toCheck, place{}, "The XML does not show @DisallowConcurrentExecution. For a class that has it, set overlap: coalesce.")
			setParam(d, merged)
		}
		c.addNamed(d)
	}
}

func dataMap(e *element) map[string]string {
	data := map[string]string{}
	for _, section := range e.all("job-data-map") {
		for _, entry := range section.all("entry") {
			data[entry.text("key")] = entry.text("value")
		}
	}
	return data
}

var (
	secretKey   = regexp.MustCompile(`(?i)passw|passphrase|pwd|secret|token|credential|authoriz|(api|access|private)[_.-]?key`)
	secretValue = regexp.MustCompile(`(?i)://[^/\s]*:[^/\s]*@|(password|pwd|secret|token)=`)
)

// setParam keeps out what looks like a secret, as a param is stored in etcd and
// shown in the console.
func setParam(d *draft, data map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if secretKey.MatchString(key) || secretValue.MatchString(data[key]) {
			delete(data, key)
			d.notef(lost, d.place, "the data entry %s, which looks like a secret. A param is shown in the console, so give it to the handler another way.", shownKey(key))
		}
	}
	if len(data) > 0 {
		var param strings.Builder
		encoder := json.NewEncoder(&param)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(data) // Strings cannot fail.
		d.Param = strings.TrimSpace(param.String())
	}
}

// setNativeScript runs what NativeJob ran on Linux.
func (c *conversion) setNativeScript(d *draft, data map[string]string) {
	d.script = &sdk.Script{Shell: strings.TrimSpace(data["command"] + " " + data["parameters"])}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		switch key {
		case "command", "parameters":
		case "waitForProcess", "consumeStreams":
			d.notef(lost, d.place, "%s. A run always waits for its script, and keeps its output.", key)
		default:
			d.notef(lost, d.place, "the data entry %s, which NativeJob did not use.", shownKey(key))
		}
	}
	c.notef(differs, place{}, "A NativeJob's command runs in the folder of the jobs file, and an exit code other than 0 fails the run. Quartz ignored the code.")
}
