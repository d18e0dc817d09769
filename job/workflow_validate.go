package job

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/shardcron/shardcron/internal/field"
)

// maxSteps is how many steps a workflow may have.
const maxSteps = 2000

// maxStepFaults ends the search for faults, as each suggestion goes through all names.
const maxStepFaults = 50

// checkSteps checks the steps of a spec whose defaults are filled in.
func (s Spec) checkSteps() error {
	if len(s.Steps) > maxSteps {
		return &FieldError{Cause: fmt.Sprintf("there are %d steps", len(s.Steps)), Remedy: fmt.Sprintf("use at most %d; shards or a map can do many like things in one step", maxSteps)}
	}
	var faults field.Errors
	names := slices.Sorted(maps.Keys(s.Steps))
	for _, name := range names {
		if len(faults) < maxStepFaults {
			faults.Add(s.checkStep(name, names), name)
		}
	}
	if cycle := s.findCycle(names); cycle != nil {
		faults.Add(field.Errorf("after", "take one of them out of the next one's after", "the steps form a cycle, %s", describeCycle(cycle)), cycle[0])
	}
	return faults.Err()
}

func (s Spec) checkStep(name string, names []string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	var faults field.Errors
	step := s.Steps[name]
	app, job := step.Target()
	if strings.Contains(step.Job, "/") {
		faults.Add(CheckName(app), "job")
	}
	faults.Add(CheckName(job), "job")
	for i, before := range step.After {
		if _, ok := s.Steps[before]; !ok && len(faults) < maxStepFaults {
			remedy := cmp.Or(s.suggestStep(before, names), "name one of the workflow's steps")
			faults.Add(field.Errorf(strconv.Itoa(i), remedy, "there is no step %.140q", before), "after")
		}
	}
	if err := checkChoice(step.When, WhenSuccess, WhenFailure, WhenAlways); err != nil {
		faults.Add(err, "when")
	} else if step.When != WhenSuccess && len(step.After) == 0 {
		faults.Addf("when", "list them in after", "%s looks at how earlier steps ended, and this step comes after none", step.When)
	}
	faults.Add(checkText(step.Param, MaxParam), "param")
	return faults.Err()
}

// suggestStep also knows the mistake of naming a step's job in place of the step.
func (s Spec) suggestStep(typed string, names []string) string {
	if len(typed) > 2*maxName+1 {
		return ""
	}
	if i := slices.IndexFunc(names, func(name string) bool { return s.Steps[name].Job == typed }); i >= 0 {
		return fmt.Sprintf("did you mean %q, the step that runs this job?", names[i])
	}
	return field.DidYouMean(typed, names)
}

// findCycle returns steps that each come after the one before, with the first
// again at the end, or nil.
func (s Spec) findCycle(names []string) []string {
	var path []string
	onPath, cleared := map[string]bool{}, map[string]bool{}
	var visit func(name string) []string
	visit = func(name string) []string {
		if cleared[name] {
			return nil
		}
		if onPath[name] {
			cycle := append(slices.Clone(path[slices.Index(path, name):]), name)
			slices.Reverse(cycle)
			return cycle
		}
		path, onPath[name] = append(path, name), true
		for _, before := range s.Steps[name].After {
			if cycle := visit(before); cycle != nil {
				return cycle
			}
		}
		path, cleared[name] = path[:len(path)-1], true
		return nil
	}
	for _, name := range names {
		if cycle := visit(name); cycle != nil {
			return cycle
		}
	}
	return nil
}

func describeCycle(cycle []string) string {
	const ends = 10
	if left := len(cycle) - 2*ends; left > 1 {
		cycle = slices.Concat(cycle[:ends], []string{fmt.Sprintf("(%d more)", left)}, cycle[len(cycle)-ends:])
	}
	return strings.Join(cycle, " -> ")
}

// CheckStepJobs checks the steps that name a job with no app: each such job must
// be among the declared ones, and able to be a step.
func (s Spec) CheckStepJobs(declared []Spec) error {
	jobs := make(map[string]Spec, len(declared))
	for _, j := range declared {
		jobs[j.Name] = j
	}
	var faults field.Errors
	steps := s.WithDefaults().Steps
	for _, name := range slices.Sorted(maps.Keys(steps)) {
		if app, job := steps[name].Target(); app == "" && len(faults) < maxStepFaults {
			faults.Add(checkStepJob(job, jobs), "steps", name, "job")
		}
	}
	return faults.Err()
}

func checkStepJob(name string, jobs map[string]Spec) error {
	j, ok := jobs[name]
	switch {
	case !ok:
		return &FieldError{
			Cause:  fmt.Sprintf("no job %q is declared here", name),
			Remedy: cmp.Or(field.DidYouMean(name, slices.Sorted(maps.Keys(jobs))), "declare it, or write APP/"+name+" for a job that is declared elsewhere"),
		}
	case j.IsWorkflow():
		return &FieldError{Cause: fmt.Sprintf("%q is a workflow, which cannot be a step", name), Remedy: "name a job, or list that workflow's steps here"}
	case j.Continuous():
		return &FieldError{Cause: fmt.Sprintf("job %q is always on or has a run window, so it cannot be a step", name), Remedy: "name a job whose runs end by themselves"}
	case choice(j.Mode, "") == ModeTasks:
		return &FieldError{Cause: fmt.Sprintf("job %q runs delayed tasks, so it cannot be a step", name), Remedy: "name a job that enqueues them"}
	}
	return nil
}
