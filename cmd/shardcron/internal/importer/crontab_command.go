package importer

import (
	"cmp"
	"hash/crc32"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/sdk"
)

const posixShell = "/bin/sh"

// detaches matches a command that leaves a process behind: an & that is not part of &&, >& or &>.
var (
	detaches = regexp.MustCompile(`(^|[^&>|<\\])&($|[^&>])|\b(nohup|setsid|disown)\b`)
	quoted   = regexp.MustCompile(`'[^']*'|"[^"]*"`)
)

// setScript gives the job its command as cron would run it, and its name. It
// reports whether there is one.
func (t *crontab) setScript(d *draft, line string) bool {
	command, input := splitInput(line)
	if strings.TrimSpace(command) == "" {
		t.failf(d.place, "add one, with \\% for a plain %", "the schedule is not followed by a command")
		return false
	}
	if detaches.MatchString(quoted.ReplaceAllString(command, "")) {
		d.notef(differs, d.place, "a process that the command leaves in the background is killed when the command ends. Keep it in the foreground.")
	}
	if strings.Contains(command, `\\`) {
		d.notef(toCheck, d.place, `the command keeps each \\, as in cronie. Some other crons made it one \.`)
	}
	var prelude string
	if input != "" {
		d.notef(toCheck, d.place, "as in cron, the command ends at the first %% with no backslash, and the rest is its standard input.")
		prelude = hereDocument(input)
	}
	d.Name, d.env = programName(command), t.environment()
	d.script = &sdk.Script{Dir: cmp.Or(field.EscapeVariables(t.variables["HOME"]), "${HOME}")}
	switch shell := cmp.Or(t.variables["SHELL"], posixShell); {
	case shell == posixShell:
		d.script.Shell = prelude + command
	case prelude == "":
		d.script.Command = []string{shell, "-c", command}
	default: // Not every shell can redirect its own input.
		d.script.Command = []string{posixShell, "-c", prelude + `exec "$0" -c "$1"`, shell, command}
	}
	return true
}

// escapeOrPercent takes a backslash together with what follows, so the % in \\% counts.
var escapeOrPercent = regexp.MustCompile(`\\.|%`)

// splitInput applies cron's rule that each % is a line's end, and that the lines
// after the first are standard input.
func splitInput(line string) (command, input string) {
	lines := escapeOrPercent.ReplaceAllStringFunc(line, func(match string) string {
		switch match {
		case "%":
			return "\n"
		case `\%`:
			return "%"
		}
		return match
	})
	command, input, _ = strings.Cut(lines, "\n")
	if trimmed := strings.TrimRight(command, " \t"); !strings.HasSuffix(trimmed, `\`) {
		command = trimmed
	}
	if input != "" && !strings.HasSuffix(input, "\n") {
		input += "\n"
	}
	return command, input
}

// hereDocument returns shell lines that make input the standard input of what follows.
func hereDocument(input string) string {
	end := "END"
	for strings.Contains(input, end) {
		end += strconv.Itoa(len(end))
	}
	return "exec <<'" + end + "'\n" + input + end + "\n"
}

var (
	// shellWords prepare for the command that does the work.
	shellWords  = []string{"cd", ".", "source", "export", "test", "[", "[[", "sleep", "umask", "ulimit", "set", "command", "if", "for", "while"}
	interpreter = regexp.MustCompile(`^(?:(?:ba|z|k|da)?sh|(?:python|php|perl|ruby|node|java)[\d.]*|nice|ionice|nohup|flock|timeout|env|exec|sudo|chronic)$`)
	scriptFile  = regexp.MustCompile(`^(?:[^:]*/[\pL\d_.-]+|[\pL\d_-]+\.(?:sh|py|php|pl|rb|js|jar))$`)
	// preliminary matches what stands between an interpreter and its script.
	preliminary = regexp.MustCompile(`^-|^\d+[smh]?$|(?:\.|/)(?:lock|lck)|lock$`)
	plainWord   = regexp.MustCompile(`^[\pL\d_.-]+$`)
	commandEnds = regexp.MustCompile(`&&|\|\||[;|(){}]`)
	// opaque matches the parts of a word that only the shell can read.
	opaque = regexp.MustCompile(`\\.|'[^']*'|"[^"]*"|\$\{[^}]*\}|\$\([^)]*\)|` + "`[^`]*`")
)

// programName names a job after what it runs, or returns "". Names are shown to
// all, so of the arguments it takes only an interpreter's script.
func programName(command string) string {
	for _, part := range commandEnds.Split(opaque.ReplaceAllLiteralString(command, "$"), -1) {
		words := slices.DeleteFunc(strings.Fields(part), func(word string) bool { return strings.Contains(word, "=") })
		if len(words) == 0 || slices.Contains(shellWords, words[0]) {
			continue
		}
		name := path.Base(words[0])
		for _, word := range slices.DeleteFunc(words[1:], preliminary.MatchString) {
			if !interpreter.MatchString(name) || !interpreter.MatchString(word) && !scriptFile.MatchString(word) {
				break
			}
			name = path.Base(word)
		}
		if !plainWord.MatchString(name) {
			break
		}
		return stem(name)
	}
	return ""
}

var randomRange = regexp.MustCompile(`(\d{0,2})~(\d{0,2})`)

// pickRandomTimes settles each a~b, for which cronie draws a number when it loads
// the file. The command is the seed, so that an import can be repeated.
func pickRandomTimes(d *draft, when string) string {
	if !strings.Contains(when, "~") {
		return when
	}
	seed := int(crc32.ChecksumIEEE([]byte(d.script.Shell+strings.Join(d.script.Command, " "))) >> 1)
	fields := strings.Fields(when)
	for i, bounds := range [][2]string{{"0", "59"}, {"0", "23"}, {"1", "31"}, {"1", "12"}, {"0", "6"}} {
		fields[i] = randomRange.ReplaceAllStringFunc(fields[i], func(match string) string {
			from, to, _ := strings.Cut(match, "~")
			low, _ := strconv.Atoi(cmp.Or(from, bounds[0])) // Both are digits.
			high, _ := strconv.Atoi(cmp.Or(to, bounds[1]))
			if low > high {
				return match // The check of the schedule refuses it.
			}
			return strconv.Itoa(low + seed%(high-low+1))
		})
	}
	d.notef(differs, d.place, "cron drew new times for %q whenever it loaded the file. One draw is written here.", when)
	return strings.Join(fields, " ")
}
