package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/schedule"
	"github.com/shardcron/shardcron/sdk"
)

const maxNextCount = 10_000

type nextOptions struct {
	file, dialect, zone, after string
	count                      int
	asJSON                     bool
}

func nextCommand() *cobra.Command {
	var o nextOptions
	cmd := &cobra.Command{
		Use:     "next {EXPR | -f FILE JOB}",
		Short:   "Say what a schedule means, and when it fires next",
		Example: "  shardcron next '0 15 10 ? * FRI#3' --zone Asia/Shanghai\n  shardcron next -f shardcron.yaml settle",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
				return errors.New("give one cron expression, in quotes, or with -f the name of one job or workflow")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error { return o.run(args[0]) },
	}
	cmd.Flags().StringVarP(&o.file, "file", "f", "", "the YAML `file` that has the job")
	cmd.Flags().StringVar(&o.dialect, "dialect", "", "read the expression as `unix|spring|quartz` does")
	cmd.Flags().StringVar(&o.zone, "zone", "", "the time `zone` of the expression (default UTC)")
	cmd.Flags().StringVar(&o.after, "after", "", "list fires after this `time`, such as '2030-01-31 08:00' (default now)")
	cmd.Flags().IntVarP(&o.count, "count", "n", 5, "how many fires to list")
	cmd.Flags().BoolVar(&o.asJSON, "json", false, "print only the times, as a JSON array, in UTC")
	return cmd
}

func (o nextOptions) run(arg string) error {
	if o.count < 1 || o.count > maxNextCount {
		return inputError{fmt.Errorf("-n: %d is out of range; use 1 to %d", o.count, maxNextCount)}
	}
	j, err := o.job(arg)
	if err != nil {
		return inputError{err}
	}
	spec := j.ScheduleSpec()
	zone, err := schedule.LoadZone(spec.Zone)
	if err != nil {
		return inputError{fmt.Errorf("--zone: %w", err)}
	}
	s, err := schedule.Compile(spec)
	if fault, ok := errors.AsType[*field.Error](err); ok {
		fault.Path = nil // It is that of a file, and there is none.
	}
	if err != nil {
		return inputError{err}
	}
	after := time.Now()
	if o.after != "" {
		if after, err = schedule.Time(o.after).In(zone); err != nil {
			return inputError{fmt.Errorf("--after: %w", err)}
		}
	}

	s, anchors := s.Anchor(nil, after)
	fires := comingFires(s, after, o.count)
	if o.asJSON {
		return printJSON(fires)
	}
	if err := printFires(j, s, fires, zone); err != nil {
		return err
	}
	switch fault, barren := errors.AsType[*field.Error](s.CheckFires()); {
	case barren && o.file != "": // The file was valid, so the anchor is the cause.
		fmt.Printf("A trigger that takes effect at this time is at fault: %s; %s.\n", fault.Cause, fault.Remedy)
	case barren:
		fmt.Println("It matches no date, so a job cannot use it.")
	case s.DelayKey() != "" && len(fires) > 0:
		fmt.Println("Only the first fire of fixed_delay is shown: the others depend on when runs end.")
	case len(fires) < o.count && len(spec.Triggers) > 0:
		fmt.Println("The schedule has no further fire.")
	}
	if len(anchors) > 0 {
		fmt.Fprintf(os.Stderr, "note: the schedule counts from when it first took effect, taken here to be %s\n", after.In(zone).Format(time.RFC3339))
	}
	return nil
}

// printFires lists the fires under the schedule in words. A run window's are
// its openings, each with its close.
func printFires(j sdk.Job, s *schedule.Schedule, fires []time.Time, zone *time.Location) error {
	const layout = "Mon 2006-01-02 15:04:05.999 -07:00"
	closes, err := j.CloseSchedule()
	if err != nil {
		return err
	}
	verb := "Fires"
	if j.Continuous() || j.WithDefaults().Mode == sdk.ModeTasks {
		verb = "Runs"
	}
	_, words := j.When(s)
	fmt.Printf("%s %s.\n", verb, words)
	for _, at := range fires {
		line := at.In(zone).Format(layout)
		if end, ok := closes.Next(at); ok {
			line += "  until  " + end.In(zone).Format(layout)
		}
		fmt.Println(line)
	}
	return nil
}

// job returns a job that has the expression, or the named one of the file.
func (o nextOptions) job(arg string) (sdk.Job, error) {
	if o.file == "" {
		return sdk.Job{Zone: o.zone, Cron: arg, Dialect: o.dialect}, nil
	}
	if o.zone != "" || o.dialect != "" {
		return sdk.Job{}, errors.New("--zone and --dialect apply to an expression; a job has its own, so set them in the file")
	}
	cfg, err := sdk.LoadConfig(o.file)
	if err != nil {
		return sdk.Job{}, err
	}
	declared := declarations(cfg)
	names := make([]string, len(declared))
	for i, j := range declared {
		if names[i] = j.Name; arg == j.Name || arg == cfg.App+"/"+j.Name {
			return j, nil
		}
	}
	return sdk.Job{}, fmt.Errorf("%s has no job %q; its jobs are: %.500s", o.file, arg, cmp.Or(strings.Join(names, ", "), "none"))
}

func comingFires(s *schedule.Schedule, after time.Time, count int) []time.Time {
	fires := []time.Time{}
	for len(fires) < count {
		var ok bool
		if after, ok = s.Next(after); !ok {
			break
		}
		fires = append(fires, after)
	}
	if at, ok := s.Delayed(time.Time{}, 0); ok {
		fires = append(fires, at)
		slices.SortFunc(fires, time.Time.Compare)
		fires = slices.CompactFunc(fires, time.Time.Equal)
	}
	return fires[:min(len(fires), count)]
}
