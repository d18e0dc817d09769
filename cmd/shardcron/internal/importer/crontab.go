package importer

import (
	"cmp"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/schedule"
	"github.com/shardcron/shardcron/sdk"
)

const crontabPreamble = `Imported from cron. As there, a run starts even if the last one is still going (overlap: allow), times
that pass while nothing is up are not made up (misfire: skip), and a run that dies with its host is not
restarted (failover: false).`

const (
	// cronPath is what cron gives a job whose crontab sets no PATH.
	cronPath = "/usr/bin:/bin"
	// maxVariables bounds the copies that a crontab can ask for by changing one between its jobs.
	maxVariables = 1000
)

var (
	variableLine = regexp.MustCompile(`^(?:"([^"=]+)"|'([^'=]+)'|([^\s="'*@][^\s=]*))\s*=\s*(.*)$`)
	// cronLine takes only what looks like a schedule, as errors about one quote it.
	// A leading hyphen asks cronie to keep the job out of its log.
	cronLine = regexp.MustCompile(`^(-?)(@[A-Za-z]{1,12}|(?:[\d*~][\d*~,/-]*\s+){2}[\d*?~][\d*~,/-]*(?:\s+(?:[\d*?~,/-]|(?i:` +
		`jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|sun|mon|tue|wed|thu|fri|sat)[A-Za-z]{0,6})+){2})(?:\s+(.*))?$`)
	userColumn = regexp.MustCompile(`^([A-Za-z_][\w.@-]{0,63})\s+(\S.*)$`)
)

// crontab is the state that a crontab's lines build up.
type crontab struct {
	*conversion
	system    bool
	variables map[string]string
	// env is a copy of variables for jobs to share, or nil after a change.
	env    *environment
	copied int
	zone   string
	jitter time.Duration
	// comments are those since the last job.
	comments []string
	// users holds the first line of each user, over all the files.
	users map[string]place
}

func (c *conversion) readCrontabs() error {
	c.preamble = crontabPreamble
	users := map[string]place{}
	for _, s := range c.sources {
		lines := strings.Split(s.text, "\n")
		for i := range lines {
			lines[i] = strings.TrimLeft(lines[i], " \t")
		}
		system, err := c.isSystemCrontab(s.path, lines)
		if err != nil {
			return err
		}
		t := crontab{conversion: c, system: system, users: users, variables: map[string]string{"PATH": cronPath, "SHELL": posixShell}}
		t.read(s.path, lines)
	}
	return c.settleUser(users)
}

// isSystemCrontab says whether the word after each schedule is a user, which
// cron knows by the file's place alone.
func (c *conversion) isSystemCrontab(path string, lines []string) (bool, error) {
	if c.System != nil {
		return *c.System, nil
	}
	if whole, _ := filepath.Abs(path); whole == "/etc/crontab" || filepath.Base(filepath.Dir(whole)) == "cron.d" {
		return true, nil
	}
	doubt, words := 0, map[string]bool{}
	for i, line := range lines {
		entry := cronLine.FindStringSubmatch(line)
		if entry == nil {
			continue
		}
		column := userColumn.FindStringSubmatch(entry[3])
		if column == nil && !words["root"] {
			return false, nil
		}
		if column != nil && !words[column[1]] {
			if words[column[1]] = true; doubt == 0 && !isOnlyAProgram(column[1]) {
				doubt = i + 1
			}
		}
	}
	if doubt == 0 {
		return false, nil
	}
	return false, fmt.Errorf("%s:%d: the word after the schedule may be a user or a program; add --system if the lines name users, as in /etc/crontab, or else --system=false", path, doubt)
}

// isOnlyAProgram reports whether a word is a command and no common name of an account.
func isOnlyAProgram(word string) bool {
	if slices.Contains([]string{"root", "backup", "mysql", "postgres", "git", "mail", "man", "nginx", "node", "sync"}, word) {
		return false
	}
	_, err := exec.LookPath(word)
	return err == nil || slices.Contains(shellWords, word) || interpreter.MatchString(word)
}

func (t *crontab) read(path string, lines []string) {
	for i, line := range lines {
		at := place{path, i + 1}
		if strings.TrimSpace(line) == "" || t.tooManyJobs() {
			continue
		}
		if comment, ok := strings.CutPrefix(line, "#"); ok {
			t.comments = append(t.comments, strings.TrimPrefix(comment, " "))
		} else if entry := cronLine.FindStringSubmatch(line); entry != nil {
			t.readJob(at, entry[1] != "", strings.Join(strings.Fields(entry[2]), " "), entry[3])
		} else if v := variableLine.FindStringSubmatch(line); v != nil {
			t.setVariable(at, v[1]+v[2]+v[3], unquote(strings.TrimRight(v[4], " \t")))
		} else {
			t.failf(at, "write five time fields and a command, or NAME=value, on one line and with plain spaces", "this is neither a job nor a variable")
		}
	}
	if len(t.comments) > 0 {
		t.postscript = append(append(t.postscript, "At the end of "+path+":"), t.comments...)
	}
}

func unquote(value string) string {
	if len(value) >= 2 && (value[0] == '"' || value[0] == '\'') && value[len(value)-1] == value[0] {
		return value[1 : len(value)-1]
	}
	return value
}

func (t *crontab) setVariable(at place, name, value string) {
	switch name {
	case "CRON_TZ":
		if _, err := schedule.LoadZone(value); err != nil {
			t.fail(at, fmt.Errorf("CRON_TZ: %w", err))
			value = "UTC" // Report it once, not again for each job.
		} else if strings.ContainsAny(value, "+-") && !strings.Contains(value, "/") {
			t.failf(at, "use a name such as Asia/Shanghai", "CRON_TZ: cron reads an offset such as GMT+8 as west of Greenwich, and most people as east")
		}
		t.zone = value
		t.notef(toCheck, at, "CRON_TZ is applied as in cronie. Debian's and Ubuntu's cron ignore it, and fired by the host's zone.")
	case "TZ":
		t.notef(toCheck, at, "TZ reaches the commands, and moves no schedule, as in cron.")
	case "RANDOM_DELAY":
		minutes, err := strconv.ParseUint(value, 10, 16)
		if err != nil {
			t.failf(at, "give a number of minutes", "RANDOM_DELAY is not a whole number")
		}
		t.jitter = time.Duration(minutes) * time.Minute
	case "MAILTO", "MAILFROM":
		if value != "" {
			t.notef(lost, at, "%s: no mail is sent. Give the console an smtp channel for alerts of failed runs.", name)
		}
	case "LOGNAME":
		t.notef(lost, at, "LOGNAME, which cron does not let a crontab set.")
		return
	}
	if t.variables[name], t.env = value, nil; len(t.variables) > maxVariables {
		t.failf(at, "move them to a file that the commands read", "the crontab sets more than %d variables", maxVariables)
		clear(t.variables)
	}
}

func (t *crontab) readJob(at place, unlogged bool, when, command string) {
	d := &draft{place: at, comments: t.comments, Job: sdk.Job{
		Zone: t.zone, Jitter: t.jitter, Overlap: sdk.OverlapAllow, Misfire: sdk.MisfireSkip, Failover: new(false),
	}}
	t.comments = nil
	if t.system {
		column := userColumn.FindStringSubmatch(command)
		if column == nil {
			t.failf(at, "add them, or use --system=false for a user's own crontab", "the schedule is not followed by a user and a command")
			return
		}
		if command = column[2]; !t.takesUser(at, column[1]) {
			return
		}
	}
	if rest, ok := strings.CutPrefix(command, "-n "); ok {
		command = strings.TrimLeft(rest, " \t")
		d.notef(lost, at, "-n, which mails only a failure. The console's alerts can do that.")
	}
	if unlogged {
		d.notef(lost, at, "the leading hyphen, which kept it out of cron's log. Its runs are recorded like any others.")
	}
	if first, _, _ := strings.Cut(strings.ReplaceAll(command, "\t", " "), " "); first == "*" || first == "?" {
		t.failf(at, "remove the field for seconds or the year, which cron does not have", "the schedule has more than five fields")
		return
	}
	if !t.setScript(d, command) {
		return
	}
	if strings.EqualFold(when, "@reboot") {
		d.notef(lost, at, "@reboot, so the job is manual. Start it from the host's init system, or set always_on if it is meant to keep running.")
	} else {
		t.setCron(d, at, pickRandomTimes(d, when), "unix")
	}
	if d.Cron == "" {
		d.Jitter = 0
	}
	t.add(d)
}

func (t *crontab) takesUser(at place, user string) bool {
	if t.User != "" && user != t.User {
		t.notef(lost, at, "the jobs of %s, from this line on. Import them with --user %[1]s.", user)
		return false
	}
	t.users[user] = cmp.Or(t.users[user], at)
	return true
}

// settleUser keeps a file to one user's jobs, since an agent runs them all as its own.
func (c *conversion) settleUser(users map[string]place) error {
	names := slices.Sorted(maps.Keys(users))
	owner := "the crontab's owner"
	switch {
	case len(names) > 1:
		return fmt.Errorf("%s: the jobs run as several users (%.200s), and an agent runs all of its jobs as one; import each with --user NAME, and run an agent as each",
			users[names[1]], strings.Join(names, ", "))
	case len(names) == 1:
		owner = names[0]
		c.App = cmp.Or(c.App, cleanName(stem(c.sources[0].path)+"-"+owner))
	case c.User != "":
		return fmt.Errorf("%s: no line names the user %.64q; check the name, or leave out --user for a user's own crontab", c.sources[0].path, c.User)
	}
	c.notef(toCheck, place{}, "Run the agent as %s. Commands get its user and its environment, with the crontab's variables on top. PATH is %s unless the crontab set one.", owner, cronPath)
	c.notef(differs, place{}, "A fire runs on one of the app's agents, not on each. For work that belongs to a host, give that host an app of its own, or set mode: broadcast.")
	c.notef(differs, place{}, "Output goes to the run's log, and is not mailed.")
	return nil
}

// environment returns the variables as they stand.
func (t *crontab) environment() *environment {
	if t.env == nil {
		// Each entry takes over four bytes, so more than this could never be written.
		if t.copied += len(t.variables); t.copied > maxBytes/4 {
			return nil
		}
		t.env = &environment{map[string]string{}}
		for name, value := range t.variables {
			t.env.variables[name] = field.EscapeVariables(value) // Cron expands nothing.
		}
	}
	return t.env
}
