package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/internal/yamlfile"
	"github.com/shardcron/shardcron/schedule"
	"github.com/shardcron/shardcron/sdk"
	"github.com/shardcron/shardcron/sharding"
)

func validateCommand() *cobra.Command {
	var file string
	var asJSON, forAgent bool
	cmd := &cobra.Command{
		Use:   "validate -f FILE",
		Short: "Check a config file, without etcd",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return validate(file, asJSON, forAgent) },
	}
	cmd.Flags().StringVarP(&file, "file", "f", "", "the YAML `file` to check")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the jobs and workflows as JSON, with their defaults filled in")
	cmd.Flags().BoolVar(&forAgent, "agent", false, "also refuse what an agent would: no jobs, or a job with no script or http")
	_ = cmd.MarkFlagRequired("file") // fails only for a flag that does not exist
	return cmd
}

func validate(file string, asJSON, forAgent bool) error {
	load := sdk.LoadConfig
	if forAgent {
		load = loadAgentFile
	}
	cfg, err := load(file)
	if err != nil {
		return inputError{err}
	}
	faults := badStepJobs(cfg)
	// With a handler for every job the file is an agent's, and no code will supply a strategy.
	if len(cfg.Handlers) == len(cfg.Jobs) {
		faults = append(faults, unknownStrategies(cfg)...)
	}
	if len(faults) > 0 {
		return inputError{yamlfile.Locate(file, faults)}
	}
	declared := declarations(cfg)
	readable := make([]json.RawMessage, len(declared))
	for i, j := range declared {
		readable[i] = j.Readable()
		if strategy := j.WithDefaults().Strategy; !sharding.Builtin(strategy) {
			fmt.Fprintf(os.Stderr, "%s: note: jobs.%s.strategy: %q is not built in, so the service must supply it\n", file, j.Name, strategy)
		}
		if bytes.Contains(readable[i], []byte("${")) {
			fmt.Fprintf(os.Stderr, "%s: note: %s: ${ in its settings is plain text, as they are stored in etcd; script.env and http read the environment\n", file, j.Name)
		}
	}
	if asJSON {
		return printJSON(readable)
	}
	return printJobs(file, cfg)
}

// declarations returns the jobs, and then the workflows.
func declarations(cfg sdk.Config) []sdk.Job { return slices.Concat(cfg.Jobs, cfg.Workflows) }

func countDeclarations(cfg sdk.Config) string {
	text := english.Plural(len(cfg.Jobs), "job", "")
	if len(cfg.Workflows) > 0 {
		text += " and " + english.Plural(len(cfg.Workflows), "workflow", "")
	}
	return text
}

// badStepJobs finds the steps whose jobs the file lacks, or has in a form that cannot be a step.
func badStepJobs(cfg sdk.Config) (faults field.Errors) {
	declared := declarations(cfg)
	for _, w := range cfg.Workflows {
		faults.Add(w.CheckStepJobs(declared), "workflows", w.Name)
	}
	return faults
}

func printJobs(file string, cfg sdk.Config) error {
	fmt.Printf("%s is valid: app %s, %s\n", file, cfg.App, countDeclarations(cfg))
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for i, j := range declarations(cfg) {
		if i == len(cfg.Jobs) {
			fmt.Fprintln(table, "\nWORKFLOW\tSCHEDULE\tSTEPS")
		} else if i == 0 {
			fmt.Fprintln(table, "\nJOB\tSCHEDULE\tSHARDS\tHANDLER")
		}
		fires, err := schedule.Compile(j.ScheduleSpec())
		if err != nil {
			return err
		}
		j = j.WithDefaults()
		when, _ := j.When(fires)
		if j.IsWorkflow() {
			fmt.Fprintf(table, "%s\t%s\t%s\n", j.Name, when, listSteps(j))
		} else {
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", j.Name, when, countShards(j), handlerKind(cfg.Handlers[j.Name]))
		}
	}
	return table.Flush()
}

func countShards(j sdk.Job) string {
	switch j.Mode {
	case sdk.ModeBroadcast:
		return "1 per instance"
	case sdk.ModeMap:
		return "1 per subtask"
	case sdk.ModeTasks:
		return "1 per task"
	default:
		return strconv.Itoa(j.Shards)
	}
}

// listSteps names the first steps in an order in which they can run.
func listSteps(w sdk.Workflow) string {
	const most = 8
	steps := w.StepOrder()
	if len(steps) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(steps[:most], ", "), len(steps)-most)
	}
	return strings.Join(steps, ", ")
}

func handlerKind(h sdk.Handler) string {
	switch h.(type) {
	case sdk.Script:
		return "script"
	case sdk.HTTP:
		return "http"
	}
	return "from code"
}
