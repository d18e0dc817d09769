package job

import (
	"cmp"
	"strings"
	"time"

	"github.com/shardcron/shardcron/schedule"
	"github.com/shardcron/shardcron/sharding"
)

// Spec declares a job. A zero field means its default. With no trigger, the job
// runs only when triggered by hand.
type Spec struct {
	// Name identifies the job within its app; see [CheckName]. In a file it is the job's key.
	Name string `yaml:"-" json:"name,omitempty"`
	// Description is free text for the console.
	Description string `yaml:"description" json:"description,omitempty"`

	// The fields from Cron to Repeat make up the job's one trigger; see [schedule.Trigger].

	// Cron is an expression of crontab, Spring or Quartz, or a descriptor such as @daily.
	Cron string `yaml:"cron" json:"cron,omitempty" nonzero:"write an expression, or leave it out for a manual job"`
	// Dialect is "unix", "spring" or "quartz". It is needed only where they read
	// an expression differently, and is also the default for Triggers.
	Dialect string `yaml:"dialect" json:"dialect,omitempty"`
	// Every is a fixed rate of 10 ms or more.
	Every time.Duration `yaml:"every" json:"every,omitempty" nonzero:"use 10ms or more, or leave it out for a manual job"`
	// Window confines Every to a part of each day, such as "09:00-17:00".
	Window string `yaml:"window" json:"window,omitempty" nonzero:"write one such as 09:00-17:00, or leave it out"`
	// Days lists the days on which Window opens, such as "MON-FRI".
	Days []string `yaml:"days" json:"days,omitempty" commas:"true" nonzero:"list days such as MON-FRI, or leave it out"`
	// FixedDelay fires this long after the whole of the last run has ended.
	FixedDelay time.Duration `yaml:"fixed_delay" json:"fixed_delay,omitempty" nonzero:"use 10ms or more, or leave it out for a manual job"`
	// Interval is a number of days, weeks, months or years, such as "2 weeks".
	Interval string `yaml:"interval" json:"interval,omitempty" nonzero:"write one such as 2 weeks, or leave it out for a manual job"`
	// At fires once, as in "2030-01-31 08:00".
	At schedule.Time `yaml:"at" json:"at,omitempty" nonzero:"write a time such as 2030-01-31 08:00, or leave it out for a manual job"`
	// InitialDelay starts the trigger this long after it first took effect.
	InitialDelay time.Duration `yaml:"initial_delay" json:"initial_delay,omitempty"`
	// Start and End bound the fires, and are both included.
	Start schedule.Time `yaml:"start" json:"start,omitempty" nonzero:"write a time such as 2030-01-31 08:00, or leave it out"`
	End   schedule.Time `yaml:"end" json:"end,omitempty" nonzero:"write a time such as 2030-01-31 08:00, or leave it out"`
	// Repeat is the number of fires in all, the first included. Default: no limit.
	Repeat int `yaml:"repeat" json:"repeat,omitempty" nonzero:"give the number of fires in all (Quartz's repeatCount plus one), or leave it out"`

	// Triggers lists several triggers in place of a single one. Times that coincide are one fire.
	Triggers []schedule.Trigger `yaml:"triggers" json:"triggers,omitempty" nonzero:"list some, or leave it out for a manual job"`
	// Zone is the time zone of all the job's clock times and dates, such as
	// "Asia/Shanghai" or "GMT+08:00". Default: the config's zone, or else UTC.
	Zone string `yaml:"zone" json:"zone,omitempty"`
	// Jitter delays every fire by one offset below it, which follows from the job's name.
	Jitter time.Duration `yaml:"jitter" json:"jitter,omitempty"`
	// Calendars names the calendars of the config that remove fires of this job.
	Calendars []string `yaml:"calendars" json:"calendars,omitempty" commas:"true"`
	// CalendarDefinitions is filled in from the config. It is stored with the
	// job, because the instance that leads may have another config.
	CalendarDefinitions map[string]schedule.Calendar `yaml:"-" json:"calendar_definitions,omitempty"`

	// Shards is how many parts each run has, from 1 (the default) to 100,000.
	Shards int `yaml:"shards" json:"shards,omitempty" nonzero:"use 1 to 100000"`
	// ShardParams gives single shards a text of their own, of at most 4 KiB each.
	ShardParams map[int]string `yaml:"shard_params" json:"shard_params,omitempty"`
	// Param is a text of at most 16 KiB that every shard gets.
	Param string `yaml:"param" json:"param,omitempty"`
	// Strategy names the rule that places shards on instances: "balanced" (the
	// default), "average", "odevity", "round_robin" or one of your own.
	Strategy string `yaml:"strategy" json:"strategy,omitempty"`

	// Overlap says what a fire does to a shard that is still busy. Default [OverlapCoalesce].
	Overlap Overlap `yaml:"overlap" json:"overlap,omitempty"`
	// QueueLimit is how many fires may wait under [OverlapQueue]. Default 100, at most 1,000.
	QueueLimit int `yaml:"queue_limit" json:"queue_limit,omitempty" nonzero:"use 1 to 1000, or overlap: skip"`

	// Misfire says what becomes of fires that nothing was there to run. Default [MisfireOnce].
	Misfire Misfire `yaml:"misfire" json:"misfire,omitempty"`
	// MisfireThreshold is how late a fire may still run under [MisfireSkip]. Default one minute.
	MisfireThreshold time.Duration `yaml:"misfire_threshold" json:"misfire_threshold,omitempty" nonzero:"use a positive duration, such as 1m"`
	// MisfireLimit is how many missed fires run under [MisfireAll]. Default 100, at most 1,000.
	MisfireLimit int `yaml:"misfire_limit" json:"misfire_limit,omitempty" nonzero:"use 1 to 1000, or misfire: skip"`

	// Failover says whether the unfinished shards of a dead instance restart on
	// its peers. Default true, except for a broadcast. In Go, new(false) turns it off.
	Failover *bool `yaml:"failover" json:"failover,omitempty"`
	// MaxFailovers is how often one shard of one run may fail over. Default 3.
	MaxFailovers int `yaml:"max_failovers" json:"max_failovers,omitempty" nonzero:"use 1 or more, or failover: false"`

	// Mode is [ModeSharded] (the default), [ModeSingle], [ModeBroadcast], [ModeMap] or [ModeTasks].
	Mode Mode `yaml:"mode" json:"mode,omitempty"`
	// AlwaysOn keeps one run going at all times, in place of a trigger.
	AlwaysOn bool `yaml:"always_on" json:"always_on,omitempty"`
	// RunWindow keeps one run going while it is open, in place of a trigger.
	RunWindow RunWindow `yaml:"run_window" json:"run_window,omitzero" nonzero:"give open and close, or leave it out"`

	// Timeout ends an attempt's context and fails it. Default: none.
	Timeout time.Duration `yaml:"timeout" json:"timeout,omitempty"`
	// Retry says how often a failed shard is tried. Default: once.
	Retry Retry `yaml:"retry" json:"retry,omitzero"`
	// CarryCheckpoint hands a shard's checkpoint on to the next run too.
	CarryCheckpoint bool `yaml:"carry_checkpoint" json:"carry_checkpoint,omitempty"`

	// Selector keeps the job to instances that have all these labels.
	Selector map[string]string `yaml:"selector" json:"selector,omitempty"`
	// MaxShardsPerInstance is how many of the job's shards run at once on one
	// instance. The rest wait. Default: no limit, but 128 for subtasks and delayed tasks.
	MaxShardsPerInstance int `yaml:"max_shards_per_instance" json:"max_shards_per_instance,omitempty" nonzero:"use 1 or more, or leave it out for no limit"`
	// Priority orders the attempts that wait on a full instance, highest first.
	Priority int `yaml:"priority" json:"priority,omitempty"`
	// Concurrency is how many subtasks or delayed tasks run at once in the whole
	// app. Default: as many as MaxShardsPerInstance allows.
	Concurrency int `yaml:"concurrency" json:"concurrency,omitempty" nonzero:"use 1 or more, or leave it out for no limit"`

	// Steps, by name, make this a workflow, which runs other jobs and has no handler.
	Steps map[string]Step `yaml:"steps" json:"steps,omitempty" nonzero:"list the workflow's steps"`
}

// Overlap says what a fire does to a shard whose lane is busy.
type Overlap string

// The overlap policies.
const (
	// OverlapCoalesce lets the newest fire wait, and skips older waiting ones.
	OverlapCoalesce Overlap = "coalesce"
	// OverlapSkip skips the fire for that shard.
	OverlapSkip Overlap = "skip"
	// OverlapQueue lets fires wait in order, up to QueueLimit.
	OverlapQueue Overlap = "queue"
	// OverlapReplace cancels the running attempt, and starts the new one when it has returned.
	OverlapReplace Overlap = "replace"
	// OverlapAllow starts the new attempt beside the running ones. A shard has
	// at most 100 attempts at once, and further fires are skipped.
	OverlapAllow Overlap = "allow"
)

// Misfire says what becomes of fires that are overdue because nothing was there to run them.
type Misfire string

// The misfire policies.
const (
	// MisfireOnce runs the newest missed fire.
	MisfireOnce Misfire = "once"
	// MisfireAll runs the missed fires in order, up to MisfireLimit.
	MisfireAll Misfire = "all"
	// MisfireSkip runs the newest missed fire only if it is within MisfireThreshold.
	MisfireSkip Misfire = "skip"
)

// WithDefaults returns the spec with its zero fields set to their defaults
// and its policies in lower case.
func (s Spec) WithDefaults() Spec {
	s.Zone = cmp.Or(s.Zone, "UTC")
	s.Shards = cmp.Or(s.Shards, 1)
	// Users' own strategies keep their letter case.
	if name := choice(s.Strategy, "balanced"); sharding.Builtin(name) {
		s.Strategy = name
	}
	s.Overlap = choice(s.Overlap, OverlapCoalesce)
	s.QueueLimit = cmp.Or(s.QueueLimit, 100)
	s.Misfire = choice(s.Misfire, MisfireOnce)
	s.MisfireThreshold = cmp.Or(s.MisfireThreshold, time.Minute)
	s.MisfireLimit = cmp.Or(s.MisfireLimit, 100)
	s.Mode = choice(s.Mode, ModeSharded)
	if s.Failover == nil {
		s.Failover = new(s.Mode != ModeBroadcast)
	}
	s.MaxFailovers = cmp.Or(s.MaxFailovers, 3)
	s.Steps = changeSteps(s.Steps, Step.withDefaults)
	return s
}

func choice[T ~string](value, fallback T) T {
	return cmp.Or(T(strings.ToLower(string(value))), fallback)
}
