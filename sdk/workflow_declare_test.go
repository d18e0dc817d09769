package sdk_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sdk/sdktest"
)

type steps = map[string]sdk.Step

func stepAfter(job string, names ...string) sdk.Step { return sdk.Step{Job: job, After: names} }

func wantErrorWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func loadText(t *testing.T, text string) (sdk.Config, error) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "f.yaml")
	must(t, os.WriteFile(file, []byte("app: a\n"+text), 0o600))
	return sdk.LoadConfig(file)
}

func TestAFilesWorkflowsGetItsZoneAndTheirStepsDefaults(t *testing.T) {
	cfg, err := loadText(t, `zone: Asia/Shanghai
workflows:
  nightly:
    cron: "0 2 * * *"
    steps:
      extract:
      load: {job: dw/load, after: extract, when: Always, param: 007}
`)
	must(t, err)
	const want = `"steps":{"extract":{"job":"extract","when":"success"},"load":{"job":"dw/load","after":["extract"],"when":"always","param":"007"}}`
	if w := cfg.Workflows[0]; w.Name != "nightly" || w.Zone != "Asia/Shanghai" || !strings.Contains(string(w.Readable()), want) {
		t.Errorf("got %s", w.Readable())
	}
}

func TestAFilesBadWorkflowsAreRefusedWithTheirLines(t *testing.T) {
	for text, want := range map[string]string{
		"jobs:\n  w:\n    steps: {a: {}}":                                        ":4: jobs.w.steps: a job has no steps; move it under workflows",
		"workflows:\n  w: {cron: '@daily'}":                                      ":3: workflows.w.steps: the workflow has none",
		"jobs: {w: {}}\nworkflows:\n  w: {steps: {a: {}}}":                       ":4: workflows.w: a job has this name too",
		"workflows:\n  w:\n    steps:\n      a: {after: b}\n      b: {after: a}": ":5: workflows.w.steps.a.after: the steps form a cycle, a -> b -> a",
		"workflows:\n  w: {steps: {a: {aftr: [b]}}}":                             "did you mean after?",
		"jobs:\n  m: {mode: map, script: {shell: x}}":                            ":3: jobs.m.mode: a script or an HTTP request cannot split",
	} {
		_, err := loadText(t, text)
		wantErrorWith(t, err, want)
	}
}

func TestAWorkflowsOwnJobsAreCheckedWhenItCouldFirstRun(t *testing.T) {
	t.Parallel()
	typo := sdk.Workflow{Name: "nightly", Steps: steps{"exprot": {}}}
	e, err := sdk.New(sdk.Config{App: "a", Workflows: []sdk.Workflow{typo}})
	must(t, err)
	must(t, e.Register(sdk.Job{Name: "export"}, idle))
	wantErrorWith(t, e.Handle("nightly", idle), "is a workflow")
	wantErrorWith(t, e.Register(sdk.Job{Name: "j", Steps: typo.Steps}, idle), "RegisterWorkflow")
	wantErrorWith(t, e.RegisterWorkflow(sdk.Workflow{Name: "export", Steps: typo.Steps}), "already declared")
	ended, end := context.WithCancel(t.Context())
	end()
	const want = `workflows.nightly.steps.exprot.job: no job "exprot" is declared here; did you mean "export"?`
	wantErrorWith(t, e.Run(ended), want)

	running := sdktest.Start(t, 1, func(e *sdk.Executor) error { return e.Register(sdk.Job{Name: "export"}, idle) }).Leader().Executor
	wantErrorWith(t, running.RegisterWorkflow(typo), want)
	must(t, running.RegisterWorkflow(sdk.Workflow{Name: "nightly", Steps: steps{"export": {}, "later": {Job: "test/later"}}}))
}

func TestAHandlerInTheConfigSetsTheModeBeforeItsJobIsChecked(t *testing.T) {
	_, err := sdk.New(sdk.Config{
		App: "a", Jobs: []sdk.Job{{Name: "expire", Concurrency: 4}},
		Handlers: map[string]sdk.Handler{"expire": sdk.Tasks(func(context.Context, sdk.Shard, sdk.Task) error { return nil })},
	})
	must(t, err)
}
