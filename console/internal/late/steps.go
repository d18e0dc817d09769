package late

import (
	"cmp"
	"time"

	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/proto/storepb"
)

// Apps returns an app by name, or nil if there is none.
type Apps func(name string) *mirror.Snapshot

// Declare reports whether a live instance of an app declares a job.
func (apps Apps) Declare(app, job string) bool {
	found := apps(app)
	return found != nil && found.Claimed(job)
}

// StrandedStep returns a started step of a workflow whose job no live instance
// declares, and when it started. Nothing but a declaration or a kill ends its wait.
func StrandedStep(apps Apps, app string, workflow *mirror.Job) (node *storepb.Node, started time.Time) {
	for index, node := range workflow.Layout.GetSteps() {
		for _, run := range workflow.Progress.GetRuns() {
			if run.Queued() {
				break
			}
			step := workflow.Step(run, index)
			if step != nil && step.Outcome == storepb.Outcome_OUTCOME_UNSPECIFIED && !apps.Declare(cmp.Or(node.App, app), node.Job) {
				return node, time.UnixMicro(step.StartedAt)
			}
		}
	}
	return nil, time.Time{}
}
