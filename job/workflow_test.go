package job

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/shardcron/shardcron/internal/field"
)

type steps = map[string]Step

func after(names ...string) Step { return Step{After: names} }

func chain(n int) steps {
	all := steps{"transform-0": {}}
	for i := 1; i < n; i++ {
		all[fmt.Sprint("transform-", i)] = after(fmt.Sprint("transform-", i-1))
	}
	return all
}

func wantOneFault(t *testing.T, err error, path, text string) {
	t.Helper()
	var faults field.Errors
	faults.Add(err)
	if len(faults) != 1 || strings.Join(faults[0].Path, ".") != path || !strings.Contains(faults[0].Error(), text) {
		t.Errorf("got %v\nwant one fault in %s with %q", err, path, text)
	}
}

func TestEachBadStepIsOneFault(t *testing.T) {
	ring, heavy := chain(100), chain(20)
	ring["transform-0"] = after("transform-99")
	for name := range heavy {
		heavy[name] = Step{Param: strings.Repeat("x", MaxParam)}
	}
	for _, c := range []struct {
		path, text string
		steps      steps
	}{
		{"steps.b.after", "cycle, b -> c -> d -> b;", steps{"a": after("b"), "b": after("d"), "c": after("b"), "d": after("c")}},
		{"steps.a.after", "cycle, a -> a;", steps{"a": after("a")}},
		{"steps.transform-0.after", "transform-9 -> (81 more) -> transform-91", ring},
		{"steps.load.after.1", `did you mean "extract"?`, steps{"extract": {}, "load": after("extract", "extrct")}},
		{"steps.load.after.0", `did you mean "first", the step that runs`, steps{"first": {Job: "dump"}, "load": after("dump")}},
		{"steps.load.after.0", "name one of the workflow's steps", steps{"load": after("")}},
		{"steps.a b", "contains ' '", steps{"a b": {}}},
		{"steps.a.job", "missing", steps{"a": {Job: "/x"}}},
		{"steps.a.job", "missing", steps{"a": {Job: "crm/"}}},
		{"steps.a.job", "contains '/'", steps{"a": {Job: "a/b/c"}}},
		{"steps.a.when", "success, failure, always", steps{"a": {When: "failed"}}},
		{"steps.a.when", "comes after none", steps{"a": {When: "Always"}}},
		{"steps.a.param", "NUL", steps{"a": {Param: "\x00"}}},
		{"steps", "at most 2000", chain(maxSteps + 1)},
		{"steps", "256 KiB", heavy},
	} {
		wantOneFault(t, Spec{Name: "w", Steps: c.steps}.Validate(), c.path, c.text)
	}
	if err := (Spec{Name: "w", Steps: chain(maxSteps)}).Validate(); err != nil {
		t.Error(err)
	}
}

// Peeling off the steps that wait for none leaves some just if there is a cycle.
func TestAGraphIsRefusedJustIfItHasACycle(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names, s := strings.Split("abcdef", ""), Spec{Name: "w", Steps: steps{}}
		for _, name := range names {
			s.Steps[name] = after(rapid.SliceOfN(rapid.SampledFrom(names), 0, 2).Draw(t, name)...)
		}
		left := slices.Clone(names)
		for range names {
			waiting := slices.Clone(left)
			left = slices.DeleteFunc(left, func(name string) bool {
				return !slices.ContainsFunc(s.Steps[name].After, func(before string) bool { return slices.Contains(waiting, before) })
			})
		}
		if err := s.Validate(); (err != nil) != (len(left) > 0) {
			t.Fatalf("got %v, with %v on or behind a cycle", err, left)
		}
		for cycle := s.findCycle(names); len(cycle) > 1; cycle = cycle[1:] {
			if !slices.Contains(s.Steps[cycle[1]].After, cycle[0]) {
				t.Fatalf("%s does not come after %s", cycle[1], cycle[0])
			}
		}
	})
}

func TestSettingsThatAShapeWouldIgnoreAreRefused(t *testing.T) {
	const all, workflowOnly, tasksOnly = "workflow map tasks", "workflow", "tasks"
	for key, c := range map[string]struct {
		refusedBy string
		spec      Spec
	}{
		"shards":                  {all, Spec{Shards: 2}},
		"shard_params":            {all, Spec{ShardParams: map[int]string{0: "x"}}},
		"strategy":                {all, Spec{Strategy: "average"}},
		"carry_checkpoint":        {all, Spec{CarryCheckpoint: true}},
		"always_on":               {all, Spec{AlwaysOn: true}},
		"run_window":              {all, Spec{RunWindow: nights()}},
		"timeout":                 {workflowOnly, Spec{Timeout: time.Hour}},
		"retry":                   {workflowOnly, Spec{Retry: Retry{Attempts: 2}}},
		"failover":                {workflowOnly, Spec{Failover: new(false)}},
		"max_failovers":           {workflowOnly, Spec{MaxFailovers: 1}},
		"selector":                {workflowOnly, Spec{Selector: map[string]string{"a": "b"}}},
		"max_shards_per_instance": {workflowOnly, Spec{MaxShardsPerInstance: 1}},
		"priority":                {workflowOnly, Spec{Priority: 1}},
		"concurrency":             {"workflow plain", Spec{Concurrency: 4}},
		"cron":                    {tasksOnly, Spec{Cron: "@daily"}},
		"calendars":               {tasksOnly, Spec{Calendars: []string{"weekend"}, CalendarDefinitions: weekends()}},
		"overlap":                 {tasksOnly, Spec{Overlap: OverlapSkip}},
		"misfire":                 {tasksOnly, Spec{Misfire: MisfireAll}},
		"param":                   {"", Spec{Param: "x", Zone: "Asia/Shanghai"}},
	} {
		for kind, shape := range map[string]Spec{"plain": {}, "workflow": {Steps: chain(2)}, "map": {Mode: "Map"}, "tasks": {Mode: ModeTasks}} {
			s := c.spec
			s.Name, s.Mode, s.Steps = "j", shape.Mode, shape.Steps
			if err := s.Validate(); strings.Contains(c.refusedBy, kind) {
				wantOneFault(t, err, key, "")
			} else if err != nil {
				t.Errorf("%s with %s: %v", kind, key, err)
			}
		}
	}
	wantOneFault(t, Spec{Name: "w", Mode: ModeBroadcast, Steps: chain(1)}.Validate(), "mode", "jobs of its steps")
	wantOneFault(t, Spec{Name: "m", Mode: ModeMap, Concurrency: -1}.Validate(), "concurrency", "out of range")
}

func TestStepsEncodeAlikeHoweverTheyAreSpelt(t *testing.T) {
	plain := Spec{Name: "w", Steps: steps{"a": {}, "b": {Job: "crm/x"}, "c": after("a", "b")}}
	spelt := Spec{Name: "w", Steps: steps{"a": {Job: "a", After: []string{}}, "b": {Job: "crm/x"}, "c": {After: []string{"b", "a", "b"}, When: "SUCCESS"}}}
	if !bytes.Equal(plain.Encode(), spelt.Encode()) {
		t.Errorf("%s\ndiffers from\n%s", plain.Encode(), spelt.Encode())
	}
	if !reflect.DeepEqual(spelt.Steps["c"], Step{After: []string{"b", "a", "b"}, When: "SUCCESS"}) {
		t.Errorf("the caller's step has become %+v", spelt.Steps["c"])
	}
	resolved, _, err := Resolve("w", spelt.Encode(), nil)
	if err != nil || !reflect.DeepEqual(resolved, plain.WithDefaults()) {
		t.Errorf("got %+v, %v", resolved, err)
	}
	if text := string(plain.Readable()); !strings.Contains(text, `"c":{"job":"c","after":["a","b"],"when":"success"}`) || strings.Contains(text, "shard") {
		t.Errorf("reads as %s", text)
	}
}

func TestOverridesLeaveStepsAndTheKindOfHandlerAlone(t *testing.T) {
	workflow, mapped, tasks := Spec{Steps: chain(2)}, Spec{Mode: ModeMap}, Spec{Mode: ModeTasks}
	for _, c := range []struct {
		spec                Spec
		key, value, refusal string
	}{
		{workflow, "steps", "null", "cannot be overridden"},
		{workflow, "steps.transform-0", "{job: x}", "cannot be overridden"},
		{Spec{}, "steps", "{a: {}}", "cannot be overridden"},
		{workflow, "shards", "2", "jobs of its steps"},
		{Spec{}, "mode", "Tasks", "another kind of handler"},
		{mapped, "mode", "", "another kind of handler"},
		{tasks, "mode", "map", "another kind of handler"},
		{tasks, "every", "1m", "no fires"},
		{workflow, "cron", "@daily", ""},
		{mapped, "mode", "map", ""},
		{tasks, "concurrency", "8", ""},
	} {
		_, _, err := Resolve("j", c.spec.Encode(), map[string]string{c.key: c.value})
		if fault, _ := errors.AsType[*FieldError](err); c.refusal == "" && err != nil || c.refusal != "" && (fault == nil || !strings.Contains(fault.Error(), c.refusal)) {
			t.Errorf("%s=%s: got %v, want %q", c.key, c.value, err, c.refusal)
		}
	}
}

func TestAStepsOwnJobMustBeDeclaredAndEnd(t *testing.T) {
	declared := []Spec{{Name: "export"}, {Name: "count", Mode: ModeMap}, {Name: "stream", AlwaysOn: true}, {Name: "expire", Mode: "TASKS"}, {Name: "w", Steps: chain(1)}}
	for job, text := range map[string]string{
		"exprot": `did you mean "export"?`, "other": "write APP/other", "stream": "always on", "expire": "delayed tasks", "w": "is a workflow",
	} {
		wantOneFault(t, Spec{Steps: steps{"s": {Job: job}}}.CheckStepJobs(declared), "steps.s.job", text)
	}
	if err := (Spec{Steps: steps{"export": {}, "count": {}, "s": {Job: "crm/stream"}}}).CheckStepJobs(declared); err != nil {
		t.Error(err)
	}
}
