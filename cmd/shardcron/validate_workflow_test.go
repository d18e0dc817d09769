package main

import (
	"testing"

	"github.com/shardcron/shardcron/internal/cmdtest"
)

func TestValidateAndNextKnowWorkflowsAndTasks(t *testing.T) {
	const jobs = "app: a\njobs: {extract: {}, expire: {mode: tasks}}\n"
	file := writeConfig(t, jobs+"workflows: {nightly: {cron: 0 2 * * *, steps: {archive: {job: dw/load, after: extract}, extract: {}}}}")
	p := cmdtest.Start(t, "validate", "-f", file)
	p.AwaitExit(0)
	p.Await(`(?s)2 jobs and 1 workflow.*expire +as tasks fall due +1 per task.*\nnightly +0 2 \* \* \*.* extract, archive\n`)
	cmdtest.Start(t, "next", "-f", file, "nightly", "--after", "2030-01-01").Await(`2030-01-01 02:00:00`)
	cmdtest.Start(t, "next", "-f", file, "expire").Await(`Runs whenever a delayed task falls due`)

	p = cmdtest.Start(t, "validate", "-f", writeConfig(t, jobs+"workflows:\n  nightly:\n    steps:\n      extrct:\n"))
	p.AwaitExit(2)
	p.Await(`:6: workflows.nightly.steps.extrct.job: no job "extrct" is declared here; did you mean "extract"\?`)
}
