//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
)

const shopWorkflows = shopJobs + `
workflows:
  nightly:
    steps:
      extract: {job: settle}
      clean: {job: flaky, after: [extract]}
      enrich: {job: settle, after: [extract]}
      load: {job: settle, after: [clean, enrich]}
      page: {job: settle, after: [load], when: failure}
  single:
    steps:
      hold: {job: gated, param: never}
  slow:
    steps:
      hold: {job: gated, param: never}
      far: {job: elsewhere/nobody}
`

func TestOperatingWorkflows(t *testing.T) {
	shop := startShopWith(t, shopWorkflows, 6)

	t.Run("one that has not run is drawn as declared", func(t *testing.T) {
		says(t, `^WORKFLOW .* STEPS .*\nshop/nightly +active +manual +5 .*\nshop/single .*\nshop/slow .*\n$`, "workflow", "list")
		says(t, `\n● +extract .*\n├─● clean +extract +shop/flaky .*\n● │ enrich .*\n●─╯ load +clean, enrich .*\n● +page +load \(on failure\)`, "workflow", "show", "nightly")
		says(t, `far .* no live instance declares elsewhere/nobody`, "workflow", "show", "slow", "--declared")
		fails(t, remote.Invalid, "shop/settle is not a workflow", "workflow", "trigger", "settle")
	})

	t.Run("a failed run goes on from its failed step", func(t *testing.T) {
		id := strings.Fields(fails(t, remote.RunFailed, "failed: step clean", "workflow", "trigger", "nightly", "--wait"))[0]
		step := says(t, `To go on +shardcron workflow retry `+id+`\n(?s:.*)clean +extract +failed +(shop:flaky:\S+) (?s:.*)load .* blocked +- (?s:.*)page .* succeeded`, "workflow", "show", "nightly")[1]
		says(t, `Source +workflow\nStep +clean of `+id+`\n`, "run", "show", step)
		fails(t, remote.Refused, "not that of a workflow", "workflow", "retry", step)
		shop.touch(t, "mended")
		next := says(t, `^(\S+) succeeded`, "workflow", "resume", id, "--wait")[1]
		says(t, `extract +- +succeeded .* before the run was resumed\n.*clean +extract +succeeded(?s:.*)page .* skipped`, "run", "show", next)
		says(t, `"resumable": false`, "workflow", "show", id, "--json")
		fails(t, remote.Refused, "cannot be resumed|succeeded", "workflow", "retry", id)
	})

	t.Run("a wait names the step that was cancelled", func(t *testing.T) {
		id := strings.TrimSpace(succeeds(t, "workflow", "trigger", "single"))
		awaitSays(t, `hold +- +running .* 1/2 shards ended`, "workflow", "show", id)
		step := says(t, `running +(shop:gated:\S+)`, "workflow", "show", id)[1]
		succeeds(t, "run", "kill", step, "--reason", "wrong month")
		fails(t, remote.RunFailed, "step hold was cancelled: .*wrong month", "run", "wait", id)
	})

	t.Run("steps that wait or run are shown and killed", func(t *testing.T) {
		id := strings.TrimSpace(succeeds(t, "workflow", "trigger", "slow"))
		awaitSays(t, `far +- +waiting +elsewhere:nobody:.* no live instance declares .*\n.*hold +- +running .* 1/2 shards ended`, "workflow", "show", id)
		says(t, `shop/slow .* a step waits for a job`, "workflow", "list", "--attention")
		fails(t, remote.NotFound, `no step "hlod"`, "workflow", "kill", id, "--step", "hlod")
		says(t, "Killing step hold of", "workflow", "kill", id, "--step", "hold")
		awaitSays(t, `far +- +waiting .*\n.*hold +- +cancelled`, "workflow", "show", id)
		says(t, "Killing the runs of shop/slow", "workflow", "kill", "slow")
	})

	t.Run("a pause ends by name", func(t *testing.T) {
		says(t, "Paused shop/nightly", "workflow", "pause", "nightly")
		fails(t, remote.Invalid, "give its id", "workflow", "resume", "nightly", "--wait")
		says(t, `"paused": false`, "workflow", "resume", "nightly", "--json")
	})
}

// A task with the payload "bad" fails until the file "mended" appears, and one with "hold" does not end.
const shopTasks = shopJobs + `
  expire:
    mode: tasks
    script: {shell: 'case $(cat "$SHARDCRON_TASK_PAYLOAD_FILE") in bad) [ -e mended ] || { echo no such order >&2; exit 1; };; hold) sleep 600;; esac'}
`

func TestOperatingTasks(t *testing.T) {
	shop := startShopWith(t, shopTasks, 4)

	t.Run("a pending task is enqueued once, moved and cancelled", func(t *testing.T) {
		says(t, `^Enqueued task order/1, due in 30m`, "task", "enqueue", "expire", "order/1", "--in", "30m", "--payload", "card 4242")
		says(t, "known already", "task", "enqueue", "expire", "order/1")
		says(t, `due at 2060-01-31 08:00:00 \+08:00`, "task", "reschedule", "expire", "order/1", "--at", "2060-01-31 08:00")
		says(t, `\norder/1 +pending +2060-01-30 21:00:00 -03:00 `, "task", "list", "expire")
		says(t, `\n  \| card 4242\n`, "task", "show", "expire", "order/1")
		says(t, `Tasks +1 pending, 0 running, 0 failed`, "job", "show", "expire")
		says(t, "Cancelled", "task", "cancel", "expire", "order/1")
		says(t, `"state": "TASK_STATE_CANCELLED"`, "task", "show", "expire", "order/1", "--json")
	})

	t.Run("a failed task is listed and retried", func(t *testing.T) {
		succeeds(t, "task", "enqueue", "expire", "two", "--payload", "bad")
		awaitSays(t, `\ntwo +failed `, "task", "list", "expire", "--state", "failed")
		awaitSays(t, `(?s)Cause +task two on .*\n0 +two +failed .*no such order`, "run", "show", "expire")
		says(t, `Its cause +task two on`, "job", "show", "expire")
		shop.touch(t, "mended")
		succeeds(t, "task", "retry", "expire", "two")
		awaitSays(t, `State +succeeded`, "task", "show", "expire", "two")
		fails(t, remote.Refused, "only a failed task", "task", "retry", "expire", "two")
	})

	t.Run("a task that has started cannot be cancelled", func(t *testing.T) {
		succeeds(t, "task", "enqueue", "expire", "three", "--payload", "hold")
		awaitSays(t, `\nthree +running .* shop:expire:`, "task", "list", "expire", "--state", "running")
		fails(t, remote.Refused, "too late .* it has started", "task", "cancel", "expire", "three")
		awaitSays(t, `\n\d+ +three +- +1 +running`, "run", "show", "expire")
		succeeds(t, "job", "kill", "expire")
	})

	t.Run("a file goes in whole, in several calls, or not at all", func(t *testing.T) {
		var lines strings.Builder
		for i := range 600 {
			fmt.Fprintf(&lines, `{"key": %d, "payload": %q}`+"\n", i, strings.Repeat("x", 2000))
		}
		file := filepath.Join(t.TempDir(), "tasks.jsonl")
		write := func(text string) {
			if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		write(lines.String() + "oops\n")
		fails(t, remote.Invalid, "line 601: .*Nothing was enqueued", "task", "enqueue", "expire", "-f", file, "--in", "1h")
		write(lines.String() + `{"key": 7}`)
		says(t, `^Tasks enqueued: 600. Known already, .*: 1.\n$`, "task", "enqueue", "expire", "-f", file, "--in", "1h")
		if listed := decoded[[]struct{ Key string }](t, succeeds(t, "task", "list", "expire", "-n", "0", "--json")); len(listed) != 600 {
			t.Errorf("listed %d tasks", len(listed))
		}
	})

	t.Run("slips are named", func(t *testing.T) {
		fails(t, remote.Invalid, "takes no delayed tasks", "task", "enqueue", "settle", "a")
		fails(t, remote.Invalid, `--in: "" is not a delay`, "task", "enqueue", "expire", "a", "--in", "")
		fails(t, remote.Invalid, "either a KEY", "task", "enqueue", "expire")
		fails(t, remote.Invalid, "the new time is missing", "task", "reschedule", "expire", "a")
		fails(t, remote.Invalid, "use pending, running, failed", "task", "list", "expire", "--state", "succeeded")
		fails(t, remote.NotFound, "never enqueued", "task", "cancel", "expire", "a")
	})
}
