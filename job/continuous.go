package job

import (
	"slices"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/schedule"
)

// RunWindow is opened by one cron expression and closed by another.
type RunWindow struct {
	// Open is a cron expression, under the job's zone, dialect and calendars.
	Open string `yaml:"open" json:"open,omitempty"`
	// Close is a cron expression, under the job's zone and dialect. Its first time after an opening ends that window.
	Close string `yaml:"close" json:"close,omitempty"`
}

// Continuous reports whether the job's runs last until they are asked to close.
func (s Spec) Continuous() bool { return s.AlwaysOn || s.RunWindow != (RunWindow{}) }

// CloseSchedule returns the times at which the run window closes. It never
// fires for a job with no window.
func (s Spec) CloseSchedule() (*schedule.Schedule, error) {
	spec := schedule.Spec{Zone: s.Zone}
	if s.RunWindow.Close != "" {
		spec.Triggers = []schedule.Trigger{{Cron: s.RunWindow.Close, Dialect: s.Dialect}}
	}
	return schedule.Compile(spec)
}

// When says when the job runs: briefly, with cron expressions as they are
// written, and in plain words. fires is its schedule, as [Resolve] returns it,
// which alone knows nothing of delayed tasks, always_on or a window's close.
func (s Spec) When(fires *schedule.Schedule) (brief, words string) {
	if choice(s.Mode, "") == ModeTasks {
		return "as tasks fall due", "whenever a delayed task falls due"
	}
	if s.AlwaysOn {
		return "always on", "at all times"
	}
	if s.Continuous() {
		if closes, err := s.CloseSchedule(); err == nil {
			return "opens " + fires.String() + "; closes " + closes.String(),
				"in a window that opens " + fires.Describe() + "; it closes " + closes.Describe()
		}
	}
	return fires.String(), fires.Describe()
}

// checkContinuous finds the settings that a continuous job cannot have, or lacks.
func (s Spec) checkContinuous() error {
	key := "run_window"
	if s.AlwaysOn {
		key = "always_on"
	}
	var faults field.Errors
	faults.Add(refuse("it does not go with "+key+", which says by itself when the job runs", "remove one of them", append(s.triggerSettings(),
		setting{"run_window", s.AlwaysOn && s.RunWindow != (RunWindow{})}, setting{"calendars", s.AlwaysOn && len(s.Calendars) > 0})...))
	if s.Overlap != OverlapCoalesce {
		faults.Addf("overlap", "leave it out", "it does not go with %s, which keeps just one run going", key)
	}
	if s.Mode == ModeBroadcast {
		faults.Addf("mode", "use a trigger such as every, or another mode", "a broadcast does not go with %s, as its run would never reach instances that join later", key)
	}
	const example = `give both, as in {open: "0 22 * * *", close: "0 6 * * *"}`
	switch {
	case s.AlwaysOn:
	case s.RunWindow.Open == "":
		faults.Addf(key, example, "open is missing")
	case s.RunWindow.Close == "":
		faults.Addf(key, example, "close is missing")
	}
	return faults.Err()
}

// checkWindow names the fields of the window in the faults of the schedule that
// opens it, and adds those of its close.
func (s Spec) checkWindow(faults field.Errors) field.Errors {
	for _, fault := range faults {
		if len(fault.Path) == 0 || fault.Path[0] == "cron" {
			fault.Path = []string{"run_window", "open"}
		}
	}
	closes, err := s.CloseSchedule()
	if err == nil {
		err = closes.CheckFires()
	}
	var closing field.Errors
	closing.Add(err)
	for _, fault := range closing {
		// A bad zone or dialect is a fault of both, and is reported once.
		if !slices.ContainsFunc(faults, func(f *field.Error) bool { return f.Path[0] != "run_window" && f.Cause == fault.Cause }) {
			fault.Path = []string{"run_window", "close"}
			faults = append(faults, fault)
		}
	}
	return faults
}
