//go:build packaging

package packaging

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/etcdtest"
)

const unitFile = "deploy/systemd/shardcron-agent.service"

// unitSettings returns each key's values, in order.
func unitSettings(t *testing.T) map[string][]string {
	t.Helper()
	settings := map[string][]string{}
	for line := range strings.Lines(read(t, root, unitFile)) {
		if key, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok {
			settings[key] = append(settings[key], value)
		}
	}
	return settings
}

// The test stands in for systemd: it runs the unit's own command lines.
func TestTheUnitStartsReloadsAndStopsAnAgent(t *testing.T) {
	unit, dir := unitSettings(t), t.TempDir()
	here := strings.NewReplacer("/usr/local/bin/shardcron", installed(t), "/etc/shardcron", dir)
	command := func(line string) []string { return strings.Fields(here.Replace(line)) }
	file, endpoint := filepath.Join(dir, "shardcron.yaml"), etcdtest.Start(t).Endpoint()
	declare := func(word string) {
		write(t, file, "app: unit\netcd: {endpoints: ['"+endpoint+"']}\n"+
			"jobs: {tell: {every: 1s, script: {shell: 'echo $PPID > pid; echo "+word+" > word'}}}\n")
	}

	final, err := strconv.Atoi(strings.Join(unit["RestartPreventExitStatus"], " "))
	must(t, err)
	// The last two would do for a service that embeds the SDK.
	for _, bad := range []string{"app: [", "app: a", "{app: a, jobs: {scriptless: {every: 1s}}}"} {
		write(t, file, bad)
		cmdtest.Start(t, command(unit["ExecStart"][0])...).AwaitExit(final)
		cmdtest.Start(t, command(unit["ExecReload"][0])...).AwaitExit(final)
	}

	declare("before")
	agent := cmdtest.Start(t, command(unit["ExecStart"][0])...)
	awaitFile(t, filepath.Join(dir, "word"), "before")
	var pid string
	cmdtest.Eventually(t, "the agent's process id", func() bool {
		pid = strings.TrimSpace(read(t, dir, "pid"))
		return pid != ""
	})

	declare("after")
	for _, line := range unit["ExecReload"] {
		// A shell expands the variable, and has kill where procps is missing.
		run(t, dir, "env", "MAINPID="+pid, "sh", "-c", strings.TrimPrefix(here.Replace(line), "/bin/"))
	}
	awaitFile(t, filepath.Join(dir, "word"), "after")
	stop(agent)
}
