package sdk

import (
	"time"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/schedule"
)

// Job declares a job. A zero field means its default.
type Job = job.Spec

// Retry says how a job's failed shards are tried again.
type Retry = job.Retry

// RunWindow is the time during which a job keeps a run going.
type RunWindow = job.RunWindow

// Trigger is one of a job's several Triggers.
type Trigger = schedule.Trigger

// Calendar names times at which jobs do not fire.
type Calendar = schedule.Calendar

// Time is a moment as people write it, such as "2030-01-31 08:00" in the job's zone.
type Time = schedule.Time

// TimeOf writes an instant as a Time, for a job's At, Start or End.
func TimeOf(t time.Time) Time { return schedule.TimeOf(t) }

// The values of a job's Overlap, Mode and Misfire fields.
const (
	OverlapCoalesce = job.OverlapCoalesce
	OverlapSkip     = job.OverlapSkip
	OverlapQueue    = job.OverlapQueue
	OverlapReplace  = job.OverlapReplace
	OverlapAllow    = job.OverlapAllow
	ModeSharded     = job.ModeSharded
	ModeSingle      = job.ModeSingle
	ModeBroadcast   = job.ModeBroadcast
	ModeMap         = job.ModeMap
	ModeTasks       = job.ModeTasks
	MisfireOnce     = job.MisfireOnce
	MisfireAll      = job.MisfireAll
	MisfireSkip     = job.MisfireSkip
)
