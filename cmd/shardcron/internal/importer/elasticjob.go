package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

const elasticJobPreamble = `Imported from ElasticJob. As there, times that pass while nothing is up are not made up (misfire: skip).
Its own misfire setting is overlap here: coalesce for true, and skip for false. Spring Boot and the registry take a
missing misfire or failover for false.`

func (c *conversion) readElasticJob() error {
	c.preamble = elasticJobPreamble
	var spring []document
	for _, s := range c.sources {
		documents, err := readDocuments(s)
		if err != nil {
			return err
		}
		for _, d := range documents {
			if d.top("jobname").path != nil || d.top("shardingtotalcount").path != nil {
				c.readRegistryJob(d)
			} else {
				spring = append(spring, d)
			}
		}
	}
	c.readSpringJobs(c.activeDocuments(spring))
	return nil
}

// top returns the property at the top of the document with a relaxed key, if any.
func (d document) top(key string) property {
	for _, p := range d {
		if len(p.path) == 1 && relaxed(p.path[0]) == key {
			return p
		}
	}
	return property{}
}

// readRegistryJob reads a config node, whose placeholders were filled before it was stored.
func (c *conversion) readRegistryJob(d document) {
	name := d.top("jobname")
	if name.text == "" {
		c.failf(d[0].place, "add it, or put the job under elasticjob.jobs.NAME", "this job has no jobName")
		return
	}
	j := newElasticJob(c, name.text, name.place)
	for _, p := range d {
		j.set(p, 0, 0)
	}
	j.take("jobName")
	j.convert()
	c.App = cmp.Or(c.App, "elasticjob")
	c.notef(toCheck, place{}, "A job's YAML does not say which hosts or items were disabled in ElasticJob's console. All are enabled here.")
}

func (c *conversion) readSpringJobs(documents []document) {
	values := newPlaceholders(c, documents)
	var jobs []*elasticJob
	byName, foreign := map[string]*elasticJob{}, map[string]bool{}
	for layer, d := range documents {
		for _, p := range d {
			switch {
			case relaxed(p.path[0]) != "elasticjob":
				// A line with no dot may be the stray end of a value.
				foreign[cmp.Or(shownKey(strings.Join(p.path[:min(1, len(p.path)-1)], "")), "others")] = true
			case len(p.path) > 3 && relaxed(p.path[1]) == "jobs":
				name := p.path[2]
				if byName[name] == nil {
					byName[name] = newElasticJob(c, name, p.place)
					byName[name].values = values
					jobs = append(jobs, byName[name])
				}
				byName[name].set(p, 3, layer)
			default:
				c.noteServiceSetting(p)
			}
		}
	}
	for _, j := range jobs {
		j.convert()
	}
	if len(foreign) > 0 {
		c.notef(lost, place{}, "The settings outside elasticjob: %.300s.", strings.Join(slices.Sorted(maps.Keys(foreign)), ", "))
	}
	for _, key := range []string{"elasticjob.regcenter.namespace", "spring.application.name"} {
		if c.App != "" {
			break
		}
		if name := values.expand(property{text: values.properties[key]}); !strings.Contains(name, variableMark) {
			c.App = cleanName(name)
		}
	}
}

// noteServiceSetting accounts for a key under elasticjob that belongs to no job.
func (c *conversion) noteServiceSetting(p property) {
	section := relaxed(strings.Join(p.path[1:min(2, len(p.path))], ""))
	switch {
	case section == "regcenter":
		c.notef(lost, p.place, "regCenter, the connection to the registry. Set etcd in the jobs file.")
	case section == "tracing":
		c.notef(lost, p.place, "tracing. The console keeps the history of runs by itself.")
	case section == "dump":
		c.notef(lost, p.place, "dump. The console and shardcron job show give a job's state.")
	case relaxed(p.key()) == "elasticjob.enabled":
		c.notef(lost, p.place, "elasticjob.enabled. The jobs run whenever an executor has this file.")
	default:
		c.notef(lost, p.place, "%s, which is no setting of ElasticJob 3.", shownKey(p.key()))
	}
}
