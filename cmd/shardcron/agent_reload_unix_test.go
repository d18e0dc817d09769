//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/etcdtest"
)

// reloadingAgent is an agent whose file a test rewrites.
type reloadingAgent struct {
	*cmdtest.Process
	t       *testing.T
	file    string
	reloads int
}

func startReloadingAgent(t *testing.T, etcd, text string) *reloadingAgent {
	file := writeConfig(t, text)
	agent := cmdtest.Start(t, "agent", "-f", file, "--etcd", etcd)
	agent.Await("msg=registered")
	return &reloadingAgent{Process: agent, t: t, file: file}
}

func (a *reloadingAgent) path(name string) string { return filepath.Join(filepath.Dir(a.file), name) }

func (a *reloadingAgent) write(name, text string) {
	if err := os.WriteFile(a.path(name), []byte(text), 0o600); err != nil {
		a.t.Fatal(err)
	}
}

func (a *reloadingAgent) hangUp(text string) {
	a.write(filepath.Base(a.file), text)
	a.Signal(syscall.SIGHUP)
}

func (a *reloadingAgent) reload(text string) {
	a.hangUp(text)
	a.reloads++
	cmdtest.Eventually(a.t, "the reload", func() bool { return strings.Count(a.Stderr.String(), "msg=reloaded") == a.reloads })
}

func TestAReloadAppliesTheWholeFileAndLetsAttemptsFinish(t *testing.T) {
	const file = `
app: a
jobs:
  changed: {every: 100ms, param: %[1]s, script: {shell: 'echo "%[1]s $SHARDCRON_PARAM" >> changed'}}
  stream: {always_on: true, script: {shell: 'echo %[1]s >> stream; exec sleep 600'}}
`
	agent := startReloadingAgent(t, etcdtest.Start(t).Endpoint(), fmt.Sprintf(file, "one")+
		"  removed: {every: 100ms, script: {shell: 'echo began >> removed; until [ -e finish ]; do sleep 0.05; done; echo ended >> removed'}}")
	awaitFile(t, agent.path("removed"), "began")
	awaitFile(t, agent.path("stream"), "one")

	agent.reload(fmt.Sprintf(file, "two") + `  added: {script: {shell: 'echo "$SHARDCRON_WORKFLOW_RUN_ID" >> added'}}
workflows: {flow: {every: 100ms, steps: {added: }}}
lease_ttl: 5s`)
	agent.Await(`added="\[added flow\]" changed="\[changed stream\]" removed=\[removed\]`)
	agent.Await(`until a restart" settings=\[lease_ttl\]`)
	awaitFile(t, agent.path("added"), "flow")
	awaitFile(t, agent.path("stream"), "one\ntwo\n")
	agent.write("finish", "")
	awaitFile(t, agent.path("removed"), "ended")
	agent.write("changed", "")
	awaitFile(t, agent.path("changed"), strings.Repeat("two two\n", 3))

	agent.Signal(syscall.SIGTERM)
	agent.AwaitExit(0)
	if got, _ := os.ReadFile(agent.path("removed")); string(got) != "began\nended\n" {
		t.Errorf("the removed job wrote %q", got)
	}
}

func TestAReloadBackToAnEarlierFileNeedsNoAgentToDropTheNewer(t *testing.T) {
	const file = `{app: a, jobs: {j: {every: 100ms, param: %s, script: {shell: 'echo "$SHARDCRON_PARAM" > param'}}}}`
	etcd := etcdtest.Start(t).Endpoint()
	agent := startReloadingAgent(t, etcd, fmt.Sprintf(file, "one"))
	awaitFile(t, agent.path("param"), "one")
	agent.reload(fmt.Sprintf(file, "two"))
	awaitFile(t, agent.path("param"), "two")
	// While this peer lives, the wait for the newer settings to be absent has no end.
	cmdtest.Start(t, "agent", "-f", agent.file, "--etcd", etcd).Await("msg=registered")
	agent.reload(fmt.Sprintf(file, "one"))
	awaitFile(t, agent.path("param"), "one")
}

func TestReloadsGoodAndBadLoseAndDoubleNoFire(t *testing.T) {
	const period = 100 * time.Millisecond
	const file = `
app: a
jobs:
  j:
    every: 100ms
    shards: 2
    overlap: queue
    misfire: all
    description: version %[1]d
    script: {shell: 'echo "$SHARDCRON_FIRE_TIME $KEY-%[1]d" >> shard$SHARDCRON_SHARD', env: {KEY: "${%[2]s}"}}
`
	t.Setenv("SECRET", "hunter2")
	agent := startReloadingAgent(t, etcdtest.Start(t).Endpoint(), fmt.Sprintf(file, 0, "SECRET"))
	for version := 1; version <= 6; version++ {
		agent.hangUp(fmt.Sprintf(file, -1, fmt.Sprint("NOT_SET_", version)))
		agent.Await(fmt.Sprintf(`not reloaded.*jobs.yaml:10: jobs.j.script.env.KEY: .* NOT_SET_%d is unset`, version))
		awaitFile(t, agent.path("shard0"), fmt.Sprint("hunter2-", version-1))
		agent.reload(fmt.Sprintf(file, version, "SECRET"))
	}
	awaitFile(t, agent.path("shard0"), "hunter2-6")
	awaitFile(t, agent.path("shard1"), "hunter2-6")
	agent.Signal(syscall.SIGTERM)
	agent.AwaitExit(0)

	for _, shard := range []string{"shard0", "shard1"} {
		text, _ := os.ReadFile(agent.path(shard))
		var fires []time.Time
		for line := range strings.Lines(string(text)) {
			at, err := time.Parse(time.RFC3339, strings.Fields(line)[0])
			if err != nil || strings.Contains(line, "hunter2--1") {
				t.Fatalf("%s has %q: %v", shard, line, err)
			}
			fires = append(fires, at)
		}
		slices.SortFunc(fires, time.Time.Compare)
		for i := 1; i < len(fires); i++ {
			if fires[i].Sub(fires[i-1]) != period {
				t.Errorf("%s ran the fire of %v after that of %v", shard, fires[i], fires[i-1])
			}
		}
	}
	if strings.Contains(agent.Stderr.String(), "hunter2") {
		t.Error("the log has the secret")
	}
}
