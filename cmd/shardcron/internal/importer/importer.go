package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/schedule"
	"github.com/shardcron/shardcron/sdk"
)

// maxShown is how many faults, or notes of one kind, a terminal gets.
const maxShown = 20

// Options are what the files themselves do not say.
type Options struct {
	// App names the app, in place of a name from the files.
	App string
	// Zone is the zone of the host that the jobs ran on.
	Zone string
	// Encoding is that of files with no byte-order mark. The default is UTF-8.
	Encoding string
	// Stdin is read for the path "-".
	Stdin io.Reader

	// Profiles are Spring's active profiles, in place of those that the files name.
	Profiles []string
	// Values fill Spring's placeholders, ahead of the files' own properties.
	Values map[string]string

	// System says whether crontabs have a user column. Nil leaves it to their paths.
	System *bool
	// User picks one user's lines from a system crontab.
	User string
}

// Result is a finished import.
type Result struct {
	// App is the app's name, and Jobs the number of its jobs.
	App  string
	Jobs int
	// YAML is the jobs file.
	YAML []byte
	// Report lists what needs attention. It is empty if nothing does.
	Report string
}

// ElasticJob imports Spring Boot's YAML or properties, or jobs' YAML from a registry.
func ElasticJob(paths []string, o Options) (Result, error) {
	return convert(paths, o, (*conversion).readElasticJob)
}

// Crontab imports user or system crontabs.
func Crontab(paths []string, o Options) (Result, error) {
	return convert(paths, o, (*conversion).readCrontabs)
}

// Quartz imports Quartz's job-scheduling-data XML.
func Quartz(paths []string, o Options) (Result, error) {
	return convert(paths, o, (*conversion).readQuartz)
}

// conversion is an import under way.
type conversion struct {
	Options
	sources []source
	// preamble says why the jobs have the settings that they have.
	preamble string
	drafts   []*draft
	// postscript holds the sources' comments that come after their last jobs.
	postscript []string
	// names counts how often each name has been asked for.
	names     map[string]int
	calendars map[string]sdk.Calendar
	// notes are those that belong to no one job.
	notes  []note
	noted  map[string]bool
	faults []fault
	// askedForZone keeps that question to one fault.
	askedForZone bool
}

// draft is one job of the output. Its handler's text is as the file will have it.
type draft struct {
	sdk.Job
	script *sdk.Script
	http   *sdk.HTTP
	// env is the script's environment, which other jobs may share.
	env   *environment
	place place
	// comments are the source's own.
	comments []string
	notes    []note
}

// environment holds variables that are written once, however many scripts have them.
type environment struct{ variables map[string]string }

// place is a line of a source, or the whole of it if line is 0.
type place struct {
	path string
	line int
}

func (p place) String() string {
	if p.line == 0 {
		return p.path
	}
	return p.path + ":" + strconv.Itoa(p.line)
}

type fault struct {
	place place
	text  string
}

func convert(paths []string, o Options, read func(*conversion) error) (Result, error) {
	if _, err := schedule.LoadZone(o.Zone); err != nil {
		return Result{}, fmt.Errorf("--zone: %w", err)
	}
	if err := job.CheckName(o.App); o.App != "" && err != nil {
		return Result{}, fmt.Errorf("--app: %w", err)
	}
	sources, err := readSources(paths, o)
	if err != nil {
		return Result{}, err
	}
	c := &conversion{Options: o, sources: sources, names: map[string]int{}, noted: map[string]bool{}, calendars: map[string]sdk.Calendar{}}
	if err := read(c); err != nil {
		return Result{}, err
	}
	c.App = cmp.Or(c.App, cleanName(stem(sources[0].path)), "imported")
	c.check()
	if err := c.err(); err != nil {
		return Result{}, err
	}
	text, err := c.write()
	if err != nil {
		return Result{}, err
	}
	return Result{App: c.App, Jobs: len(c.drafts), YAML: text, Report: c.report()}, nil
}

// stem returns a file's name without its folder and extension.
func stem(path string) string {
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func (c *conversion) failf(at place, remedy, format string, args ...any) {
	c.fail(at, &field.Error{Cause: fmt.Sprintf(format, args...), Remedy: remedy})
}

func (c *conversion) fail(at place, err error) {
	c.faults = append(c.faults, fault{at, err.Error()})
}

// err returns the faults, one on each line.
func (c *conversion) err() error {
	slices.SortStableFunc(c.faults, func(a, b fault) int {
		return cmp.Or(cmp.Compare(a.place.path, b.place.path), cmp.Compare(a.place.line, b.place.line))
	})
	var errs []error
	for i, f := range c.faults {
		if i == maxShown {
			errs = append(errs, fmt.Errorf("and %d more", len(c.faults)-i))
			break
		}
		errs = append(errs, fmt.Errorf("%s: %s", f.place, f.text))
	}
	return errors.Join(errs...)
}

// needHostZone asks for the zone of the source's host, unless it was given.
func (c *conversion) needHostZone(at place) {
	if c.Zone == "" && !c.askedForZone {
		c.askedForZone = true
		c.failf(at, "name it with --zone, such as --zone Asia/Shanghai or --zone UTC", "this schedule follows the time zone of the host that ran it, which the file does not give")
	}
}
