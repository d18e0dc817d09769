package sdk

import (
	"errors"
	"fmt"

	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/storepb"
)

// modeOf returns the only mode that a handler can serve; none if it is an ordinary one.
func modeOf(h Handler) job.Mode {
	switch h.(type) {
	case mapper:
		return job.ModeMap
	case Tasks:
		return job.ModeTasks
	}
	return ""
}

// chooseMode returns the mode in which a job runs with this handler.
func (r *registered) chooseMode(declared job.Mode) (job.Mode, error) {
	mode := Job{Mode: declared}.WithDefaults().Mode
	if r.mode != "" && mode == job.ModeSharded {
		mode = r.mode
	}
	switch {
	case r.mode != "" && r.mode != mode:
		return "", fmt.Errorf("mode: the handler needs mode: %s, not %.40q; remove the setting, or use another handler", r.mode, declared)
	case mode == job.ModeMap && r.mode == "":
		return "", errors.New("mode: map needs a handler that can split; give it an sdk.Map or sdk.MapReduce, or remove the setting")
	case mode == job.ModeTasks && r.listener.lanes() != 0:
		return "", errors.New("a job of delayed tasks has no whole runs to listen to; remove the RunListener, or use Middleware")
	}
	return mode, nil
}

// checkShape says why the handler cannot do what a dispatch asks. That comes of
// instances that declare the job differently, as in a rolling deploy.
func (r *registered) checkShape(d *storepb.Dispatch) error {
	const remedy = "upgrade all instances, and give the job the same kind of handler on each"
	isMap, isTask := d.Shape == storepb.Shape_SHAPE_MAP, d.Shape == storepb.Shape_SHAPE_TASKS
	switch {
	case r.workflow:
		return errors.New("this instance has a workflow of this name, but the run is a job's; upgrade all instances, and declare it alike on each")
	case r.mode == job.ModeMap && !isMap, r.mode == job.ModeTasks && !isTask:
		return fmt.Errorf("this instance's handler needs mode: %s, which the run does not have; %s", r.mode, remedy)
	case isMap && r.mode != job.ModeMap:
		return fmt.Errorf("the run has mode: map, but this instance's handler is no Map or MapReduce; %s", remedy)
	}
	return nil
}
