package web

import (
	"cmp"

	"github.com/shardcron/shardcron/proto/apipb"
)

var actions = []action{
	trigger, backfill, pause, resume, killJob, resetOverride, disableShard, enableShard, deleteJob, killRun, retryRun, drain, undrain,
	triggerWhole, killWholeRun, killStep, resumeRun, enqueueTask, rescheduleTask, cancelTask, retryTask,
}

var (
	paramInput    = input{Name: "param", Label: "Parameter", Hint: "Empty for the job's own.", Kind: "textarea"}
	reasonInput   = input{Name: "reason", Label: "Reason", Hint: "It is kept with the run.", Kind: "text"}
	fireTimeInput = input{Name: "fire_time", Label: "Fire time", Hint: "The time that handlers see. Empty for now.", Kind: "datetime-local"}

	trigger = action{
		Name: "trigger", Label: "Trigger", under: jobPath, do: call.trigger, done: "The run is requested.",
		Explain: "Starts one run, after any that hold its shards. A pause does not stop it.",
		Inputs: []input{
			paramInput,
			{Name: "shards", Label: "Shards", Hint: "Such as 0, 3, 8-11. Empty for all.", Kind: "text"},
			fireTimeInput,
		},
	}
	// triggerWhole is for a workflow or a map, whose shards cannot be chosen.
	triggerWhole = action{
		Name: "trigger-whole", Label: trigger.Label, under: jobPath, do: call.trigger, done: trigger.done,
		Explain: "Starts one run, after any that is open. A pause does not stop it.",
		Inputs:  []input{paramInput, fireTimeInput},
	}
	backfill = action{
		Name: "backfill", Label: "Backfill", under: jobPath, do: call.backfill, done: "The runs are requested.",
		Explain: "Starts one run for each fire of the schedule in a past range, oldest first, and at most 1,000.",
		Inputs: []input{
			{Name: "from", Label: "From", Kind: "datetime-local", Required: true},
			{Name: "to", Label: "To", Kind: "datetime-local", Required: true},
			paramInput,
		},
	}
	pause   = action{Name: "pause", Label: "Pause", under: jobPath, do: call.pause, done: "The job is paused."}
	resume  = action{Name: "resume", Label: "Resume", under: jobPath, do: call.resume, done: "The job is resumed."}
	killJob = action{
		Name: "kill", Label: "Kill all runs", under: jobPath, do: call.killJob, done: "The kill is requested.", Danger: true,
		Explain: "Cancels the job's open and waiting runs for good. Its schedule goes on.",
		Inputs:  []input{reasonInput},
	}
	resetOverride = action{
		Name: "reset", Label: "Reset", under: jobPath, do: call.reset, done: "The declared value is back in force.", Danger: true,
		Explain: "Removes the override, so the declared value applies again.",
	}
	disableShard = action{
		Name: "disable-shard", Label: "Disable", under: jobPath, done: "Runs skip the shard from now on.",
		do: func(c call) (string, error) { return c.setDisabled(true) },
	}
	enableShard = action{
		Name: "enable-shard", Label: "Enable", under: jobPath, done: "Runs include the shard again.",
		do: func(c call) (string, error) { return c.setDisabled(false) },
	}
	deleteJob = action{
		Name: "delete", Label: "Delete", under: jobPath, do: call.delete, done: "The job is being deleted.", Danger: true,
		Explain: "Cancels the job's runs, and forgets its overrides and checkpoints. This cannot be undone.",
	}
	killRun = action{
		Name: "kill", Label: "Kill", under: runPath, do: call.killRun, done: "The kill is requested.", Danger: true,
		Explain: "Cancels the unfinished shards for good. Those that have ended keep their results.",
		Inputs:  []input{{Name: "shard", Label: "Shard", Hint: "Empty for the whole run.", Kind: "number"}, reasonInput},
	}
	killWholeRun = action{
		Name: "kill-whole", Label: killRun.Label, under: runPath, do: call.killRun, done: killRun.done, Danger: true,
		Explain: "Kills the running steps and cancels the rest, even those that always run. The run can be resumed.",
		Inputs:  []input{reasonInput},
	}
	killStep = action{
		Name: "kill-step", Label: "Kill step", under: runPath, do: call.killRun, done: killRun.done, Danger: true,
		Explain: "Kills this step's run. The steps that do not depend on it go on.",
		Inputs:  []input{reasonInput},
	}
	resumeRun = action{Name: "resume-steps", Label: "Resume from failed steps", under: runPath, do: call.retry, done: "The run goes on from its failed steps."}
	retryRun  = action{Name: "retry", Label: "Retry failed shards", under: runPath, do: call.retry, done: "The retry is requested."}
	drain     = action{
		Name: "drain", Label: "Drain", under: appPath, done: "The instance gets no new shards.", Danger: true,
		Explain: "Its shards finish what they run, and move to the other instances. With no other, they wait.",
		do:      func(c call) (string, error) { return c.setDrained(true) },
	}
	undrain = action{
		Name: "undrain", Label: "Undrain", under: appPath, done: "The instance takes shards again.",
		do: func(c call) (string, error) { return c.setDrained(false) },
	}
)

func (c call) app() string { return c.r.PathValue("app") }

func (c call) job() string { return c.r.PathValue("job") }

// firstRun leads to the run that a call has started.
func firstRun(started *apipb.RunsStarted, err error) (string, error) {
	if len(started.GetRunIds()) == 0 {
		return "", err
	}
	return runURL(started.GetRunIds()[0]), err
}

func (c call) trigger() (string, error) {
	shards, badShards := c.shardList(typed(c.r, "shards"))
	at, badTime := c.timeField(c.r, "fire_time", c.r.FormValue("zone"))
	if err := cmp.Or(badShards, badTime); err != nil {
		return "", err
	}
	return firstRun(c.api.TriggerJob(c.r.Context(), &apipb.TriggerJobRequest{
		App: c.app(), Job: c.job(), Param: paramField(c.r), Shards: shards, FireTime: at, RequestId: c.r.FormValue("request_id"),
	}))
}

func (c call) backfill() (string, error) {
	from, badFrom := c.timeField(c.r, "from", c.r.FormValue("zone"))
	to, badTo := c.timeField(c.r, "to", c.r.FormValue("zone"))
	if err := cmp.Or(badFrom, badTo); err != nil {
		return "", err
	}
	_, err := c.api.BackfillJob(c.r.Context(), &apipb.BackfillJobRequest{
		App: c.app(), Job: c.job(), From: from, To: to, Param: paramField(c.r), RequestId: c.r.FormValue("request_id"),
	})
	return "", err
}

func (c call) pause() (string, error) {
	_, err := c.api.PauseJob(c.r.Context(), jobRequest(c.r))
	return "", err
}

func (c call) resume() (string, error) {
	_, err := c.api.ResumeJob(c.r.Context(), jobRequest(c.r))
	return "", err
}

func (c call) killJob() (string, error) {
	_, err := c.api.KillJob(c.r.Context(), &apipb.KillJobRequest{App: c.app(), Job: c.job(), Reason: typed(c.r, "reason")})
	return "", err
}

func (c call) reset() (string, error) {
	_, err := c.api.EditJob(c.r.Context(), &apipb.EditJobRequest{
		App: c.app(), Job: c.job(), Reset_: []string{c.r.FormValue("key")}, Version: c.r.FormValue("version"),
	})
	return "", err
}

func (c call) setDisabled(disabled bool) (string, error) {
	shard, err := c.shardField(c.r, "shard")
	if shard == nil {
		return "", cmp.Or(err, invalid(c.t("No shard is named; use a button in the job's list of shards.")))
	}
	_, err = c.api.SetShardDisabled(c.r.Context(), &apipb.SetShardDisabledRequest{App: c.app(), Job: c.job(), Shard: *shard, Disabled: disabled})
	return "", err
}

func (c call) delete() (string, error) {
	_, err := c.api.DeleteJob(c.r.Context(), jobRequest(c.r))
	return appURL(c.app()), err
}

func (c call) killRun() (string, error) {
	shard, err := c.shardField(c.r, "shard")
	if err != nil {
		return "", err
	}
	_, err = c.api.KillRun(c.r.Context(), &apipb.KillRunRequest{RunId: c.r.PathValue("run"), Shard: shard, Reason: typed(c.r, "reason")})
	return "", err
}

func (c call) retry() (string, error) {
	return firstRun(c.api.RetryRun(c.r.Context(), &apipb.RetryRunRequest{RunId: c.r.PathValue("run")}))
}

func (c call) setDrained(drained bool) (string, error) {
	_, err := c.api.SetInstanceDrained(c.r.Context(), &apipb.SetInstanceDrainedRequest{
		App: c.app(), Instance: c.r.FormValue("instance"), Drained: drained,
	})
	return "", err
}
