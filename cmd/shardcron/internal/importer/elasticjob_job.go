package importer

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/sdk"
)

// elasticJob gathers one job's settings, and then converts them. Each is removed
// as it is read, so that what is left can be listed.
type elasticJob struct {
	*conversion
	d *draft
	// values is nil for a job from the registry.
	values   *placeholders
	settings map[string]setting
	// asked holds the keys that have a meaning, to suggest one for a misspelling.
	asked []string
}

// setting is a property with its key inside the job, and the document that it is from.
type setting struct {
	property
	name  string
	layer int
}

func newElasticJob(c *conversion, name string, at place) *elasticJob {
	return &elasticJob{conversion: c, settings: map[string]setting{}, d: &draft{place: at, Job: sdk.Job{Name: name, Misfire: sdk.MisfireSkip}}}
}

// settingID is the same for all spellings of a key. Those under props have only one.
func settingID(name string) string {
	first, rest, _ := strings.Cut(name, ".")
	if first = relaxed(first); first == "props" {
		return "props." + rest
	}
	return relaxed(name)
}

// set takes a property whose path reaches the job after depth parts.
func (j *elasticJob) set(p property, depth, layer int) {
	s := setting{p, strings.Join(p.path[depth:], "."), layer}
	id := settingID(s.name)
	if earlier, ok := j.settings[id]; ok && earlier.layer == layer && earlier.text != s.text {
		if earlier.name != s.name {
			j.failf(p.place, "remove one of them", "%s has another value on line %d, as %s", shownKey(p.key()), earlier.place.line, shownKey(earlier.name))
		}
		j.d.notef(lost, earlier.place, "the first value of %s, which line %d sets again.", shownKey(s.name), p.place.line)
	}
	j.settings[id] = s
}

// take removes a setting, and reports whether it had a value.
func (j *elasticJob) take(name string) (setting, bool) {
	j.asked = append(j.asked, name)
	id := settingID(name)
	s := j.settings[id]
	delete(j.settings, id)
	return s, s.text != ""
}

// takeAll removes the settings at or under a key, and returns the first that has a value.
func (j *elasticJob) takeAll(name string) (first setting, found bool) {
	first, found = j.take(name)
	prefix := settingID(name) + "."
	for id, s := range j.settings {
		if strings.HasPrefix(id, prefix) {
			delete(j.settings, id)
			if s.text != "" && (!found || s.place.line < first.place.line) {
				first, found = s, true
			}
		}
	}
	return first, found
}

// text takes a setting with its placeholders filled. One that is missing has the job's place.
func (j *elasticJob) text(name string) (string, place) {
	s, ok := j.take(name)
	if !ok {
		return "", j.d.place
	}
	if j.values != nil {
		s.text, _ = j.values.value(s.property)
	}
	return s.text, s.place
}

// word is text for a setting that holds no free text.
func (j *elasticJob) word(name string) (string, place) {
	text, at := j.text(name)
	return strings.TrimSpace(text), at
}

func (j *elasticJob) flag(name string) bool {
	switch text, at := j.word(name); strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true
	case "false", "no", "off", "0", "":
	default:
		j.failf(at, "write true or false, with nothing after it", "%s: %s is neither true nor false", j.d.Name, name)
	}
	return false
}

func (j *elasticJob) number(name string, fallback int) (int, place) {
	text, at := j.word(name)
	number, err := strconv.ParseInt(cmp.Or(text, strconv.Itoa(fallback)), 10, 32)
	if err != nil {
		j.failf(at, "write digits, with nothing after them", "%s: %s is not a whole number", j.d.Name, name)
		return fallback, at
	}
	return int(number), at
}

func (j *elasticJob) convert() {
	d, faults := j.d, len(j.faults)
	d.Description, _ = j.text("description")
	if s := j.settings[settingID("jobParameter")]; s.typed && j.values != nil {
		d.notef(toCheck, s.place, "jobParameter is kept as written. Having no quotes, it reached Java as a number or a boolean, in another spelling.")
	}
	d.Param, _ = j.text("jobParameter")
	d.Failover, d.Overlap = new(j.flag("failover")), sdk.OverlapSkip
	if j.flag("misfire") {
		d.Overlap = sdk.OverlapCoalesce
	}
	j.convertSchedule()
	j.convertShards()
	j.convertPlacement()
	j.convertHandler()
	j.noteHooks()
	j.noteUpkeep()
	j.noteUnknown()
	if len(j.faults) == faults {
		j.addNamed(d)
	}
}

func (j *elasticJob) convertSchedule() {
	cron, at := j.word("cron")
	j.d.Zone, _ = j.word("timeZone")
	switch disabled := j.flag("disabled"); {
	case disabled && cron != "":
		j.d.notef(toCheck, at, "it was disabled, so it is manual. To schedule it, add cron: %.200q, dialect: quartz and a zone.", cron)
	case disabled:
		j.d.notef(lost, at, "disabled. The job has no schedule, and can be triggered by hand.")
	case cron != "":
		j.setCron(j.d, at, cron, "quartz")
	}
}

func (j *elasticJob) convertShards() {
	d, faults := j.d, len(j.faults)
	var at place
	if d.Shards, at = j.number("shardingTotalCount", 0); d.Shards < 1 && len(j.faults) == faults {
		j.failf(at, "set it to 1 or more, or name the file that has it too", "%s: shardingTotalCount is missing or below 1, which ElasticJob refuses too", d.Name)
	}
	text, at := j.word("shardingItemParameters")
	if text = strings.TrimRight(text, ","); text == "" {
		return
	}
	params := map[int]string{}
	for i, pair := range strings.Split(text, ",") {
		key, value, _ := strings.Cut(strings.TrimRight(strings.TrimSpace(pair), "="), "=")
		item, err := strconv.Atoi(strings.TrimSpace(key))
		if err != nil || value == "" || strings.Contains(value, "=") {
			j.failf(at, "write 0=A,1=B, with plain commas, and no comma or = inside a value", "%s: entry %d of shardingItemParameters is not a number, = and a value, which ElasticJob refuses too", d.Name, i+1)
			return
		}
		if item < 0 || item >= d.Shards {
			d.notef(lost, at, "the parameter of item %d, which the job does not have.", item)
			continue
		}
		if _, again := params[item]; again {
			d.notef(lost, at, "the first parameter of item %d. The last one counts, as in ElasticJob.", item)
		}
		params[item], d.ShardParams = strings.TrimSpace(value), params
	}
}

func (j *elasticJob) convertPlacement() {
	d := j.d
	switch strategy, at := j.word("jobShardingStrategyType"); strings.ToUpper(strategy) {
	case "", "AVG_ALLOCATION":
		d.Strategy = "average"
	case "ODEVITY", "ROUND_ROBIN":
		d.Strategy = strings.ToLower(strategy)
	case "SINGLE_SHARDING_BALANCE":
		d.Strategy = "balanced"
		d.notef(differs, at, "SINGLE_SHARDING_BALANCE moved the job after each run. balanced spreads jobs over the instances, and leaves them there.")
	default:
		d.Strategy = "average"
		d.notef(lost, at, "the strategy %s. Write it in Go, and name it in Config.Strategies.", shownKey(strategy))
	}
	// The second key is the first one's name in older releases.
	for _, name := range []string{"jobExecutorThreadPoolSizeProviderType", "jobExecutorServiceHandlerType"} {
		switch pool, at := j.word(name); strings.ToUpper(pool) {
		case "":
		case "SINGLE_THREAD":
			d.MaxShardsPerInstance = 1
		default:
			d.notef(lost, at, "the thread pool %s. max_shards_per_instance limits how many shards run at once.", shownKey(pool))
		}
	}
	if j.flag("staticSharding") {
		d.notef(lost, d.place, "staticSharding. Shards move when instances come and go; a selector keeps them to chosen ones.")
	}
}

// noteHooks lists what ElasticJob called around a run.
func (j *elasticJob) noteHooks() {
	d := j.d
	channels := map[string]string{"EMAIL": "smtp", "WECHAT": "wecom", "DINGTALK": "dingtalk"}
	handler, at := j.word("jobErrorHandlerType")
	switch handler = strings.ToUpper(handler); {
	case channels[handler] != "":
		d.notef(lost, at, "the error handler %s. Give the console a channel of the type %s, in --alerts.", handler, channels[handler])
	case handler != "" && handler != "LOG":
		d.notef(lost, at, "the error handler %s. A failure is always logged and recorded, and later fires go on.", shownKey(handler))
	}
	for _, name := range []string{"props.email", "props.wechat", "props.dingtalk"} {
		if s, ok := j.takeAll(name); ok {
			d.notef(lost, s.place, "%s.*, which belong in the console's alerts file.", name)
		}
	}
	if s, ok := j.takeAll("jobListenerTypes"); ok {
		d.notef(lost, s.place, "jobListenerTypes. Use sdk.WithListener for a whole run, or Config.Middleware for each shard.")
	}
	if s, ok := j.takeAll("jobExtraConfigurations"); ok {
		d.notef(lost, s.place, "jobExtraConfigurations, such as tracing. The console keeps the history of runs by itself.")
	}
	if bean, at := j.word("jobBootstrapBeanName"); bean != "" {
		d.notef(lost, at, "the bean %s. Start the job with shardcron job trigger, or Client.Trigger.", shownKey(bean))
	}
}

// noteUpkeep lists the settings that have nothing left to do.
func (j *elasticJob) noteUpkeep() {
	for _, setting := range [][2]string{
		{"monitorExecution", "Every attempt is tracked."},
		{"reconcileIntervalMinutes", "The leader keeps shards placed at all times."},
		{"maxTimeDiffSeconds", "Only the leader's clock decides when a job fires."},
		{"label", "ElasticJob only stored it."},
	} {
		if s, ok := j.take(setting[0]); ok {
			j.notef(lost, s.place, "%s, on any job. %s", setting[0], setting[1])
		}
	}
	if !j.flag("overwrite") && j.values != nil {
		j.notef(toCheck, j.d.place, "Without overwrite: true, ElasticJob ran the registry's copy of a job and not this file's. If they may differ, import the YAML at /NAMESPACE/JOB/config.")
	}
	j.notef(differs, place{}, "overwrite has no counterpart. A deployed file always applies, and operators' edits stay on top of it.")
}

func (j *elasticJob) noteUnknown() {
	left := slices.SortedFunc(maps.Values(j.settings), func(a, b setting) int {
		return cmp.Or(cmp.Compare(a.place.line, b.place.line), cmp.Compare(a.name, b.name))
	})
	for _, s := range left {
		if s.text == "" && settingID(s.name) == "props." {
			continue
		}
		text := shownKey(s.name) + ", which this kind of job does not use"
		if guess := field.DidYouMean(s.name, j.asked); guess != "" {
			j.d.notef(lost, s.place, "%s; %s", text, guess)
		} else {
			j.d.notef(lost, s.place, "%s.", text)
		}
	}
}
