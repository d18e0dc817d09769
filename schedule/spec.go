package schedule

import "time"

// Spec describes a schedule. With no triggers it is manual and never fires.
//
// Its JSON is stored to tell when a schedule changes, so a new field must be
// left out while it is zero.
type Spec struct {
	// Triggers propose the fires. With none, the schedule never fires.
	Triggers []Trigger `json:"triggers,omitempty"`
	// Zone is the time zone of all clock times and dates. Empty means UTC.
	Zone string `json:"zone,omitempty"`
	// Calendars holds, by name, the calendars that remove fires.
	Calendars map[string]Calendar `json:"calendars,omitempty"`
	// Jitter delays every fire by one offset below it, which Seed decides.
	Jitter time.Duration `json:"jitter,omitempty"`
	Seed   string        `json:"seed,omitempty"`
}

// Trigger is one rule for when to fire. It sets one of Cron, Every, FixedDelay,
// Interval and At, or else InitialDelay alone, to fire once.
type Trigger struct {
	// Cron is an expression of crontab, Spring or Quartz, or a descriptor such as @daily.
	Cron string `yaml:"cron" json:"cron,omitempty" nonzero:"write an expression"`
	// Dialect is "unix", "spring" or "quartz". It is needed only where they read Cron differently.
	Dialect string `yaml:"dialect" json:"dialect,omitempty"`
	// Every is a fixed rate of 10 ms or more. It counts from the start of each
	// Window, or else from Start, the end of InitialDelay or the Unix epoch.
	Every time.Duration `yaml:"every" json:"every,omitempty" nonzero:"use 10ms or more"`
	// Window confines Every to a part of each day, such as "09:00-17:00", both ends included.
	Window string `yaml:"window" json:"window,omitempty" nonzero:"write one such as 09:00-17:00, or leave it out"`
	// Days lists the days on which Window opens, such as "MON-FRI" or "SAT". Default: all.
	Days []string `yaml:"days" json:"days,omitempty" commas:"true" nonzero:"list days such as MON-FRI, or leave it out"`
	// FixedDelay fires this long after the job's last run has ended.
	FixedDelay time.Duration `yaml:"fixed_delay" json:"fixed_delay,omitempty" nonzero:"use 10ms or more"`
	// Interval is a number of days, weeks, months or years, such as "2 weeks". It keeps the time of day.
	Interval string `yaml:"interval" json:"interval,omitempty" nonzero:"write one such as 2 weeks"`
	// At fires once.
	At Time `yaml:"at" json:"at,omitempty" nonzero:"write a time such as 2030-01-31 08:00"`

	// InitialDelay starts the trigger this long after it first took effect.
	InitialDelay time.Duration `yaml:"initial_delay" json:"initial_delay,omitempty"`
	// Start and End bound the fires, and are both included. An End with no time of day includes its whole day.
	Start Time `yaml:"start" json:"start,omitempty" nonzero:"write a time such as 2030-01-31 08:00, or leave it out"`
	End   Time `yaml:"end" json:"end,omitempty" nonzero:"write a time such as 2030-01-31 08:00, or leave it out"`
	// Repeat is the number of fires in all, the first included. Default: no limit.
	Repeat int `yaml:"repeat" json:"repeat,omitempty" nonzero:"give the number of fires in all (Quartz's repeatCount plus one), or leave it out"`
}

// Calendar names times at which jobs do not fire. A time is excluded if any field excludes it.
type Calendar struct {
	// Zone is the time zone of the other fields. Default: that of the job.
	Zone string `yaml:"zone" json:"zone,omitempty"`
	// ExcludeDates lists dates such as "2030-01-01" and ranges such as "2030-10-01..2030-10-07".
	ExcludeDates []string `yaml:"exclude_dates" json:"exclude_dates,omitempty" commas:"true"`
	// ExcludeAnnual lists days of each year, month first, such as "12-25".
	ExcludeAnnual []string `yaml:"exclude_annual" json:"exclude_annual,omitempty" commas:"true"`
	// ExcludeMonthly lists days of each month, from 1 to 31.
	ExcludeMonthly []int `yaml:"exclude_monthly" json:"exclude_monthly,omitempty" commas:"true"`
	// ExcludeWeekly lists days of each week, such as "SUN" or "FRI-MON".
	ExcludeWeekly []string `yaml:"exclude_weekly" json:"exclude_weekly,omitempty" commas:"true"`
	// Workdays lists dates and ranges that stay open although this calendar excludes their whole day.
	Workdays []string `yaml:"workdays" json:"workdays,omitempty" commas:"true"`
	// ExcludeDaily lists parts of each day, such as "12:00-13:00", both ends included.
	ExcludeDaily []string `yaml:"exclude_daily" json:"exclude_daily,omitempty" commas:"true"`
	// OnlyDaily lists parts of each day likewise, and excludes the rest.
	OnlyDaily []string `yaml:"only_daily" json:"only_daily,omitempty" commas:"true" nonzero:"list hours such as 09:00-17:00, or leave it out"`
	// ExcludeCron excludes each second that it matches, or each minute if it has no field for seconds.
	ExcludeCron string `yaml:"exclude_cron" json:"exclude_cron,omitempty"`
	// Dialect is that of ExcludeCron.
	Dialect string `yaml:"dialect" json:"dialect,omitempty"`
}
