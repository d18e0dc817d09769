package job

import (
	"slices"
	"strings"

	"github.com/shardcron/shardcron/internal/field"
)

const maxConcurrency = 1_000_000

// setting says whether a key of the file has other than its default value.
type setting struct {
	key string
	set bool
}

// refuse returns the same fault for each of the settings that is set.
func refuse(cause, remedy string, settings ...setting) error {
	var faults field.Errors
	for _, s := range settings {
		if s.set {
			faults.Addf(s.key, remedy, "%s", cause)
		}
	}
	return faults.Err()
}

func (s Spec) triggerSettings() []setting {
	return []setting{
		{"cron", s.Cron != ""}, {"every", s.Every != 0}, {"window", s.Window != ""}, {"days", len(s.Days) > 0},
		{"fixed_delay", s.FixedDelay != 0}, {"interval", s.Interval != ""}, {"at", s.At != ""}, {"initial_delay", s.InitialDelay != 0},
		{"start", s.Start != ""}, {"end", s.End != ""}, {"repeat", s.Repeat != 0}, {"triggers", len(s.Triggers) > 0}, {"jitter", s.Jitter != 0},
	}
}

// checkShape finds the settings that a workflow, a map or a tasks job has no use
// for, and those that only they have. The spec's defaults are filled in.
func (s Spec) checkShape() error {
	usual := Spec{}.WithDefaults()
	continuous := []setting{{"always_on", s.AlwaysOn}, {"run_window", s.RunWindow != (RunWindow{})}}
	sharding := []setting{
		{"shards", s.Shards != usual.Shards}, {"shard_params", len(s.ShardParams) > 0},
		{"strategy", s.Strategy != usual.Strategy}, {"carry_checkpoint", s.CarryCheckpoint},
	}
	var faults field.Errors
	switch {
	case s.IsWorkflow():
		faults.Add(refuse("a workflow's run ends with its steps", "use a trigger such as cron or fixed_delay", continuous...))
		faults.Add(refuse("a workflow runs no handler of its own", "set it on the jobs of its steps", slices.Concat(sharding, []setting{
			{"mode", s.Mode != usual.Mode}, {"timeout", s.Timeout != 0}, {"retry", s.Retry.trimmed() != Retry{}},
			{"failover", !*s.Failover && s.Mode != ModeBroadcast}, {"max_failovers", s.MaxFailovers != usual.MaxFailovers},
			{"selector", len(s.Selector) > 0}, {"max_shards_per_instance", s.MaxShardsPerInstance != 0},
			{"priority", s.Priority != 0}, {"concurrency", s.Concurrency != 0},
		})...))
	case s.Mode == ModeMap:
		faults.Add(refuse("a map's run ends with its subtasks", "use a trigger such as cron or fixed_delay", continuous...))
		faults.Add(refuse("a map has no fixed shards: each run's split makes its subtasks, which go wherever there is room",
			"remove it; concurrency says how many run at once", sharding...))
	case s.Mode == ModeTasks:
		faults.Add(refuse("a tasks job has no fires: each task runs when it is due", "remove it, and enqueue tasks with a due time",
			slices.Concat(s.triggerSettings(), continuous, []setting{
				{"calendars", len(s.Calendars) > 0}, {"overlap", s.Overlap != usual.Overlap}, {"queue_limit", s.QueueLimit != usual.QueueLimit},
				{"misfire", s.Misfire != usual.Misfire}, {"misfire_threshold", s.MisfireThreshold != usual.MisfireThreshold},
				{"misfire_limit", s.MisfireLimit != usual.MisfireLimit},
			})...))
		faults.Add(refuse("a tasks job has no fixed shards: its tasks go wherever there is room",
			"remove it; concurrency says how many run at once", sharding...))
	default:
		faults.Add(refuse("it limits subtasks and delayed tasks, and this job has neither",
			"use max_shards_per_instance, or set mode: map or mode: tasks", setting{"concurrency", s.Concurrency != 0}))
	}
	return faults.Err()
}

// checkOverridable refuses the overrides that would ask of the job's instances
// what they have no code for. mode is the one that the overrides bring.
func (s Spec) checkOverridable(overrides map[string]string, mode Mode) error {
	for key := range overrides {
		if top, _, _ := strings.Cut(key, "."); top == "steps" {
			return field.Errorf("steps", "change them where the workflow is declared, and deploy that", "steps cannot be overridden")
		}
	}
	was, now := choice(s.Mode, ModeSharded), choice(mode, ModeSharded)
	ownHandler := func(m Mode) bool { return m == ModeMap || m == ModeTasks }
	if _, ok := overrides["mode"]; ok && was != now && (ownHandler(was) || ownHandler(now)) {
		return field.Errorf("mode", "change it where the job is declared, and deploy that", "going from %s to %.40s takes another kind of handler", was, now)
	}
	return nil
}
