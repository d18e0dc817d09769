package docs

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const commandsPage = "docs/cli.md"

func helpOf(t *testing.T, binary string, words []string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), binary, slices.Concat(words, []string{"--help"})...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GORACE=atexit_sleep_ms=0"), t.Output()
	out, err := cmd.Output()
	check(t, err)
	return string(out)
}

// command is what a command's help says of it.
type command struct {
	// flags maps both spellings of each flag to the long one, and usage maps that to its line.
	flags, usage map[string]string
	isGroup      bool
}

// commands holds each by its words, such as "job list".
type commands map[string]command

var (
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)(.*)`)
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) +[A-Z]`)
	flagWord    = regexp.MustCompile(`(?:^|[\s\[|])(--?[a-z][\w-]*)`)
)

func (all commands) explore(t *testing.T, binary string, words ...string) {
	t.Helper()
	c := command{flags: map[string]string{}, usage: map[string]string{}}
	_, help, _ := strings.Cut(helpOf(t, binary, words), "Usage:\n")
	_, help, _ = strings.Cut(help, "\n\n")
	for _, line := range flagLine.FindAllStringSubmatch(help, -1) {
		c.flags[line[1]], c.flags[line[2]], c.usage[line[2]] = line[2], line[2], line[3]
	}
	delete(c.flags, "")
	// What lies under completion is the library's own.
	if strings.Contains(help, "[command] --help") && !slices.Equal(words, []string{"completion"}) {
		for _, line := range commandLine.FindAllStringSubmatch(help, -1) {
			if c.isGroup = true; line[1] != "help" && line[1] != "shardcron" {
				all.explore(t, binary, slices.Concat(words, line[1:])...)
			}
		}
	}
	all[strings.Join(words, " ")] = c
}

// parse returns the command that a line starts with, and the long names of the line's flags.
func (all commands) parse(line string) (name string, flags []string, err error) {
	for word := range strings.FieldsSeq(line) {
		if !all[name].isGroup || !regexp.MustCompile(`^[a-z][a-z-]*$`).MatchString(word) {
			break
		}
		name = strings.TrimSpace(name + " " + word)
		if _, ok := all[name]; !ok {
			return "", nil, fmt.Errorf("there is no command %q", name)
		}
	}
	for _, word := range flagWord.FindAllStringSubmatch(line, -1) {
		long, ok := all[name].flags[word[1]]
		if !ok {
			return "", nil, fmt.Errorf("%q has no flag %s", name, word[1])
		}
		flags = append(flags, long)
	}
	return name, flags, nil
}

// flagsPart returns where a command's table of flags would stand.
func (all commands) flagsPart(name string) string {
	if _, ok := all[name].flags["--server"]; ok {
		return commandsPage + "#reaching-a-console"
	}
	top, _, _ := strings.Cut(name, " ")
	return commandsPage + "#" + top
}

// described returns the commands in the page's tables, each with the flags that it is given there.
func (all commands) described(t *testing.T, m *manual) map[string][]string {
	t.Helper()
	found := map[string][]string{}
	note := func(at place, line string) {
		name, flags, err := all.parse(line)
		if err != nil {
			t.Errorf("%s: %v", at, err)
		}
		found[name] = append(found[name], flags...)
	}
	for _, synopsis := range m.column(commandsPage, "Command") {
		note(synopsis.place, synopsis.text)
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if name != "" && !all[name].isGroup {
			for _, flag := range m.column(all.flagsPart(name), "Flag") {
				note(flag.place, name+" "+flag.text)
			}
		}
	}
	return found
}

func TestCommands(t *testing.T) {
	t.Parallel()
	m, all := readManual(t), commands{}
	binary := filepath.Join(t.TempDir(), "shardcron.exe") // Windows needs the ending, and others ignore it
	goTool(t, "build", "-ldflags=-s -w", "-o", binary, "./cmd/shardcron")
	all.explore(t, binary)

	t.Run("each is described with all its flags, and no others", func(t *testing.T) {
		described := all.described(t, m)
		for name, c := range all {
			flags, ok := described[name]
			if !ok && !c.isGroup {
				t.Errorf("%s leaves out %q", commandsPage, name)
			}
			for spelling, long := range c.flags {
				if !c.isGroup && long != "--help" && (!slices.Contains(flags, long) || spelling != long && !m.names(commandsPage, spelling)) {
					t.Errorf("%s leaves out %s of %q", commandsPage, spelling, name)
				}
			}
		}
	})

	t.Run("defaults are as in the help", func(t *testing.T) { all.compareDefaults(t, m) })

	t.Run("samples use only what exists", func(t *testing.T) {
		// The words of a call, up to where the shell or a quoted argument takes over.
		call := regexp.MustCompile(`(?m)(?:^(?:\$ |\w+=\S+ )*|go run \./cmd/)shardcron ([^\n#|&;>'"]*)`)
		for _, code := range slices.Concat(m.spans, m.samplesOf(t, "sh", "console")) {
			for _, match := range call.FindAllStringSubmatch(code.text, -1) {
				if _, _, err := all.parse(match[1]); err != nil {
					t.Errorf("%s: %v", code.place, err)
				}
			}
		}
	})
}

func (all commands) compareDefaults(t *testing.T, m *manual) {
	t.Helper()
	// A default with a space in it is a remark and no value, and so is "now".
	stated := regexp.MustCompile(`\(default ["\[]?([^\s"\]]+)["\]]?\)$`)
	for name, c := range all {
		for _, r := range m.rows {
			if name == "" || !r.in(all.flagsPart(name)) {
				continue
			}
			for _, flag := range r.column("Flag") {
				match := stated.FindStringSubmatch(c.usage[strings.Fields(flag)[0]])
				if match != nil && match[1] != "now" && !slices.Contains(r.column("Default"), match[1]) {
					t.Errorf("%s: the default of %s is %s", r.place, flag, match[1])
				}
			}
		}
	}
}
