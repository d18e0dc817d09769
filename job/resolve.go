package job

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/yamlfile"
	"github.com/shardcron/shardcron/schedule"
)

// Resolve returns the job in force, with its defaults, and its schedule.
//
// declared is what [Spec.Encode] wrote. overrides maps YAML keys to values as an
// operator types them: text is taken verbatim, and anything else is read as in
// a file. A key with dots, such as retry.attempts or selector.zone, reaches inside
// a setting. Overriding cron, every, fixed_delay, interval, at, triggers, always_on
// or run_window replaces the declared triggers, and shard parameters beyond an
// overridden total are dropped. Steps cannot be overridden, nor the mode to or
// from map or tasks.
func Resolve(name string, declared []byte, overrides map[string]string) (Spec, *schedule.Schedule, error) {
	s, err := decode(declared)
	if err != nil {
		return Spec{}, nil, fmt.Errorf("job %s: %w", name, err)
	}
	s.Name = name
	if len(overrides) > 0 {
		if err := s.override(overrides); err != nil {
			return Spec{}, nil, fmt.Errorf("job %s: override of %w", name, err)
		}
	}
	s = s.WithDefaults()
	compiled, err := s.compile()
	if err == nil && len(overrides) > 0 {
		err = s.checkSize() // A declaration alone was measured before it was stored.
	}
	if err != nil {
		return Spec{}, nil, fmt.Errorf("job %s: %w", name, err)
	}
	return s, compiled, nil
}

// decode is strict, because a leader that ignored a field would run the job
// otherwise than it was declared.
func decode(declared []byte) (Spec, error) {
	var s Spec
	decoder := json.NewDecoder(bytes.NewReader(declared))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&s)
	if err == nil {
		return s, nil
	}
	// encoding/json has no error type for this case.
	if key, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok {
		return Spec{}, fmt.Errorf("a newer release declared it with the setting %s, which this one does not know; upgrade this instance", key)
	}
	return Spec{}, fmt.Errorf("its stored declaration is unreadable (%w); redeploy the job", err)
}

func (s *Spec) override(overrides map[string]string) error {
	var brought Spec
	unread := brought.set(overrides)
	if err := cmp.Or(s.checkOverridable(overrides, brought.Mode), unread); err != nil {
		return err
	}
	s.makeWayForTrigger(overrides, brought)
	// The stored form spells out failover, whose default depends on the mode.
	if _, ok := overrides["mode"]; ok && (s.Mode == ModeBroadcast || choice(brought.Mode, "") == ModeBroadcast) {
		s.Failover = nil
	}
	err := s.set(overrides)
	if _, ok := overrides["shards"]; ok {
		maps.DeleteFunc(s.ShardParams, func(shard int, _ string) bool { return shard >= s.Shards })
	}
	return err
}

// set goes in the order of the keys, so retry.attempts lies on top of retry.
func (s *Spec) set(values map[string]string) error {
	var faults field.Errors
	for _, key := range slices.Sorted(maps.Keys(values)) {
		faults.Add(yamlfile.Set(s, key, values[key]))
	}
	return faults.Err()
}

// makeWayForTrigger clears the declared triggers if the overrides bring one.
// A new rule keeps the old one's window, start, end and repeat: a change of
// pace should not make a job run at times that were ruled out.
// brought is a spec that has nothing but the overrides.
func (s *Spec) makeWayForTrigger(overrides map[string]string, brought Spec) {
	replaced, recurs := brought.Continuous(), false
	for _, key := range []string{"cron", "every", "fixed_delay", "interval", "at", "triggers"} {
		value, ok := overrides[key]
		replaced = replaced || ok
		recurs = recurs || value != "" && value != "null" && key != "at" && key != "triggers"
	}
	if !replaced {
		return
	}
	s.Cron, s.Every, s.FixedDelay, s.Interval, s.At, s.Triggers = "", 0, 0, "", "", nil
	s.AlwaysOn = false
	if brought.RunWindow == (RunWindow{}) {
		s.RunWindow = RunWindow{}
		if overrides["cron"] == "" && overrides["triggers"] == "" {
			s.Dialect = ""
		}
	}
	if brought.Continuous() {
		s.Jitter, s.Overlap = 0, ""
	}
	if !recurs {
		s.Window, s.Days, s.InitialDelay, s.Start, s.End, s.Repeat = "", nil, 0, "", "", 0
	}
}
