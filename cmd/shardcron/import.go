package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/importer"
	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
)

// importFlags are those of all the formats.
type importFlags struct {
	importer.Options
	output string
	force  bool
	values []string
}

func importCommand() *cobra.Command {
	var f importFlags
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Write a jobs file from ElasticJob's, cron's or Quartz's",
		Long: "Write a jobs file from another scheduler's files, and list what could not be carried over.\n" +
			"The FILE - is standard input.",
		Args: func(*cobra.Command, []string) error {
			return errors.New("name the format first: elasticjob, crontab or quartz")
		},
		Run: func(*cobra.Command, []string) {}, // Without it, cobra would not check the arguments.
	}
	flags := cmd.PersistentFlags()
	flags.StringVarP(&f.output, "output", "o", "jobs.yaml", "the `file` to write, or - for standard output")
	flags.BoolVar(&f.force, "force", false, "replace that file if it exists")
	flags.StringVar(&f.Zone, "zone", "", "the time `zone` of the host that ran the jobs, such as Asia/Shanghai")
	flags.StringVar(&f.App, "app", "", "the app's `name` (default: ElasticJob's namespace, or the file's name)")
	flags.StringVar(&f.Encoding, "encoding", "", "the files' `encoding`, such as gbk (default: as they declare, or else UTF-8)")

	elasticJob := f.format("elasticjob", "Import Spring Boot's YAML or properties, or jobs' YAML from the registry", importer.ElasticJob)
	elasticJob.Flags().StringSliceVar(&f.Profiles, "profile", nil, "Spring's active `profiles`, with commas (default: spring.profiles.active)")
	elasticJob.Flags().StringArrayVar(&f.values, "set", nil, "fill the placeholder ${NAME}, as `NAME=VALUE`; may be repeated")

	crontab := f.format("crontab", "Import user or system crontabs", importer.Crontab)
	system := crontab.Flags().Bool("system", false, "each line names a user (default: true for /etc/crontab and files in cron.d)")
	crontab.Flags().StringVar(&f.User, "user", "", "import only this `user`'s lines of a system crontab")
	crontab.PreRun = func(*cobra.Command, []string) {
		if crontab.Flags().Changed("system") {
			f.System = system
		} else if f.User != "" {
			f.System = new(true)
		}
	}
	cmd.AddCommand(elasticJob, crontab, f.format("quartz", "Import Quartz's job-scheduling-data XML", importer.Quartz))
	return cmd
}

func (f *importFlags) format(name, short string, convert func([]string, importer.Options) (importer.Result, error)) *cobra.Command {
	return &cobra.Command{
		Use:   name + " FILE...",
		Short: short,
		Args:  cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) error {
			f.Stdin, f.Values = os.Stdin, map[string]string{}
			for _, pair := range f.values {
				name, value, ok := strings.Cut(pair, "=")
				if !ok {
					return inputError{errors.New("--set: there is no =; write NAME=VALUE")}
				}
				f.Values[name] = value
			}
			result, err := convert(paths, f.Options)
			if err != nil {
				return inputError{err}
			}
			if err := f.write(result.YAML, paths); err != nil {
				return err
			}
			summary := fmt.Sprintf("Imported %s into the app %s", english.Plural(result.Jobs, "job", ""), result.App)
			if f.output != "-" {
				summary += ", in " + f.output
			}
			fmt.Fprintln(os.Stderr, strings.Join(screen.Lines(summary+".\n"+result.Report), "\n"))
			return nil
		},
	}
}

// write makes a file that only its owner can read, as commands and addresses may hold secrets.
func (f *importFlags) write(yaml []byte, sources []string) error {
	if f.output == "-" {
		_, err := os.Stdout.Write(yaml)
		return err
	}
	existing, err := os.Stat(f.output)
	if err != nil {
		file, err := os.OpenFile(f.output, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return inputError{fmt.Errorf("%w; name another file with -o", err)}
		}
		return fill(file, yaml)
	}
	if err := f.mayReplace(existing, sources); err != nil {
		return inputError{fmt.Errorf("%s: %w", f.output, err)}
	}
	// The old file stays whole until the new one is.
	target, err := filepath.EvalSymlinks(f.output)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(target), ".import-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := fill(file, yaml); err != nil {
		return err
	}
	return os.Rename(file.Name(), target)
}

func (f *importFlags) mayReplace(existing fs.FileInfo, sources []string) error {
	for _, path := range sources {
		if source, err := os.Stat(path); err == nil && os.SameFile(source, existing) {
			return errors.New("this file is being imported; name another with -o")
		}
	}
	switch {
	case !existing.Mode().IsRegular():
		return errors.New("this is not a plain file; name one with -o, or - for standard output")
	case !f.force:
		return errors.New("the file exists; name another with -o, or replace it with --force")
	}
	return nil
}

// fill writes a new file, and leaves none behind if it cannot.
func fill(file *os.File, content []byte) error {
	_, err := file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
