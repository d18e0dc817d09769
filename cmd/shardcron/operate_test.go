//go:build unix

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
)

func TestDeletingAnOfflineAppsJobSaysThatItWaits(t *testing.T) {
	etcd := startShop(t).etcd
	agent := startReloadingAgent(t, etcd, "{app: gone, jobs: {old: {script: {shell: 'true'}}}}")
	awaitSays(t, `gone/old +active`, "job", "list")
	agent.Signal(os.Interrupt)
	agent.AwaitExit(0)
	awaitSays(t, `gone/old +offline`, "job", "list")
	says(t, `the deletion waits until its app has a live instance`, "job", "delete", "gone/old")

	startReloadingAgent(t, etcd, "{app: gone, jobs: {new: {script: {shell: 'true'}}}}")
	awaitSays(t, `^JOB.*\ngone/new .*\n$`, "job", "list", "--app", "gone")
}

// The subtests share one cluster, and each leaves its jobs fit for the others.
func TestOperatingJobs(t *testing.T) {
	startShop(t)

	t.Run("lists are aligned and limited, and times have their zone", func(t *testing.T) {
		says(t, `^JOB          STATE   SCHEDULE .*\nshop/flaky   active  manual (?s:.*)\nshop/settle  active  0 2 1 1 \* .* \d{4}-12-31 15:00:00 -03:00 `, "job", "list")
		says(t, `Next fire +\d{4}-01-01 02:00:00 \+08:00\n`, "job", "show", "settle")
		succeeds(t, "job", "trigger", "settle", "--wait")
		awaitSays(t, `\n0 +idle .* 北京\n1 +idle .* Lagos\n$`, "job", "show", "shop/settle", "--shards")
		if table := fails(t, 0, "first 2. Raise --limit", "job", "list", "-n", "2"); strings.Count(table, "\n") != 3 {
			t.Errorf("want a header and two rows, got\n%s", table)
		}
	})

	t.Run("JSON lists are arrays with every field", func(t *testing.T) {
		jobs := decoded[[]struct {
			Name           string
			NeedsAttention *bool `json:"needs_attention"`
		}](t, succeeds(t, "job", "list", "--json", "--search", "SETT"))
		if len(jobs) != 1 || jobs[0].Name != "settle" || jobs[0].NeedsAttention == nil {
			t.Errorf("got %+v", jobs)
		}
		says(t, `^\[\]\n$`, "alerts", "--json")
	})

	t.Run("a pause shows, and is audited", func(t *testing.T) {
		says(t, `"state": "JOB_STATE_PAUSED"`, "job", "pause", "settle", "--json")
		says(t, `Not firing +it is paused`, "job", "show", "settle")
		says(t, `Resumed shop/settle`, "job", "resume", "settle")
		says(t, `-03:00 .* resume +shop/settle.*\n.* pause +shop/settle`, "audit", "settle")
	})

	t.Run("an edit shows old and new values, and spares another's", func(t *testing.T) {
		seen := says(t, `(?s)shards +2 +8\n.*-07-01 03:00:00 \+08:00.*Nothing was changed.*--if-version (\S+)\.\n`,
			"job", "set", "settle", "shards=8", "cron=0 3 1 7 *", "--dry-run")[1]
		says(t, `(?s)shards +2 +4\n.*-01-01 02:00:00 \+08:00.*Changed shop/settle`, "job", "set", "settle", "shards=4")
		fails(t, remote.Conflict, "someone else has edited", "job", "set", "settle", "shards=8", "--if-version", seen)
		says(t, `\nshards +4 +2\n`, "job", "show", "settle")
		says(t, `shards +4 \(override\) +8\n`, "job", "set", "settle", "shards=8")
		says(t, `every +\S+ +9000h\n(?s:.*)cron +0 2 1 1 \* +-\n`, "job", "set", "settle", "every=9000h", "retry.attempts=2")
		says(t, `^SETTING.*\nshard_params.1 +Lagos +Abuja\n\n`, "job", "set", "settle", "shard_params.1=Abuja")
		says(t, `shards +8 \(override\) +2\n`, "job", "reset", "settle", "shards")
		says(t, `(?s)every +9000h \(override\).*-01-01 02:00:00.*Nothing was changed`, "job", "reset", "settle", "--dry-run")
		says(t, `"key": "every",\s+"old": "9000h"`, "job", "reset", "settle", "--json")
		says(t, `has no overrides`, "job", "reset", "settle")
	})

	t.Run("a shard is disabled and enabled", func(t *testing.T) {
		says(t, `"disabled_shards": \[\s+1\s+\]`, "job", "disable-shard", "settle", "1", "--json")
		says(t, `"disabled_shards": \[\]`, "job", "enable-shard", "settle", "1", "--json")
	})

	t.Run("an instance is drained and undrained", func(t *testing.T) {
		says(t, "Drained shop/shop-2", "instance", "drain", "shop-2")
		awaitSays(t, `shop/shop-1 +live.*\nshop/shop-2 +drained`, "instance", "list")
		succeeds(t, "instance", "undrain", "shop/shop-2")
		awaitSays(t, `shop/shop-2 +live`, "instance", "list", "--app", "shop")
	})

	t.Run("a shell completes names", func(t *testing.T) {
		says(t, `^shop/flaky.*\nshop/gated.*\nshop/settle.*\n:`, "__complete", "job", "show", "")
		says(t, `^gated.*\n:`, "__complete", "job", "pause", "g")
		says(t, `\nshards=\t2\n`, "__complete", "job", "set", "settle", "param=x", "")
		says(t, `^shop/shop-1\t.*\nshop/shop-2\t.*\n:`, "__complete", "instance", "drain", "shop/")
	})

	t.Run("each refusal has its exit code and a remedy", func(t *testing.T) {
		fails(t, remote.NotFound, `did you mean shop/settle\?`, "job", "show", "sett")
		fails(t, remote.NotFound, `nope`, "job", "pause", "shop/nope")
		fails(t, remote.NotFound, `shop:settle:nope`, "run", "wait", "shop:settle:nope")
		fails(t, remote.NotFound, `nope`, "run", "list", "shop/nope")
		fails(t, remote.Refused, `declare`, "job", "delete", "settle")
		fails(t, remote.Invalid, `shard.*shards`, "job", "set", "settle", "shard=3")
		fails(t, remote.Invalid, `no override of "zone"`, "job", "reset", "settle", "zone", "--dry-run")
		fails(t, remote.Invalid, `in quotes`, "job", "set", "settle", "cron=0", "3")
		fails(t, remote.Invalid, `swap them`, "job", "backfill", "settle", "--from", "2021-01-01", "--to", "2020-01-01")
		fails(t, remote.Invalid, `not a run's id`, "run", "kill", "shop/gated")

		t.Setenv(remote.TokenVariable, shopViewer)
		says(t, "shop/settle", "job", "list")
		fails(t, remote.Denied, "operator", "job", "pause", "settle")
		t.Setenv(remote.TokenVariable, "a-token-that-no-one-has")
		fails(t, remote.Denied, `does not accept \$SHARDCRON_API_TOKEN`, "job", "list")
	})
}

func TestOperatingRuns(t *testing.T) {
	shop := startShop(t)

	t.Run("a trigger is waited for, and not repeated", func(t *testing.T) {
		id := says(t, `^(shop:settle:\S+) succeeded after \S+ \(2 succeeded\)\n$`, "job", "trigger", "settle", "--param", "full", "--id", "once", "--wait")[1]
		says(t, `^`+id+`\n$`, "job", "trigger", "settle", "--id", "once")
		says(t, `^\S+ \S+ -03:00 \[shard 0 #1 shop-\d\] settling 北京 full\n$`, "run", "logs", "settle", "--shard", "0")
		says(t, `^({.*"text":"settling .*}\n){2}$`, "run", "logs", id, "--json", "-f")
		if last := decoded[[]struct{ Text string }](t, succeeds(t, "run", "logs", id, "--tail", "1", "--json")); len(last) != 1 {
			t.Errorf("want the last line alone, got %q", last)
		}
		says(t, `^`+id+`\tsucceeded`, "__complete", "run", "show", "shop:se")
	})

	t.Run("a failure says where and why, as text, and is retried", func(t *testing.T) {
		failed := decoded[struct{ ID, Outcome string }](t, fails(t, remote.RunFailed, `failed: shard 1 on shop-\d: .*9.* … disk full;`, "job", "trigger", "flaky", "--param", "\x1b[2J", "--wait", "--json"))
		awaitSays(t, `shop/flaky .* failed +shard 1 on shop-\d`, "job", "list", "--attention")
		says(t, `\n`+failed.ID+` +failed .* 2/3 +manual +shard 1`, "run", "list", "--outcome", "Failed,lost")
		says(t, `Parameter +\\x1b\[2J\n(?s:.*)\n1 +failed +1 +failed +shop-\d .*\n\nError of shard 1, attempt 1:\n  \| .*writing\n  \| disk full\n`, "run", "show", failed.ID, "--troubled")
		says(t, `\[shard 1 #1 shop-\d\] .*disk full\n`, "run", "logs", failed.ID)

		shop.touch(t, "mended")
		retry := says(t, `^(\S+) succeeded .*\(1 succeeded\)`, "run", "retry", failed.ID, "--wait")[1]
		fails(t, remote.Refused, "has no failed", "run", "retry", retry)
		says(t, `^`+retry+`\tsucceeded`, "__complete", "run", "show", retry[:len(retry)-1])
	})

	t.Run("a backfill takes in the whole of its last day", func(t *testing.T) {
		says(t, `\nshop:settle:\S+ +succeeded +2019-12-31 15:00:00 -03:00 .*\nshop:settle:\S+ +succeeded +2020-12-31 .*\n$`,
			"job", "backfill", "settle", "--from", "2020-01-01", "--to", "2021-01-01", "--wait")
		says(t, `^RUN .*\n.* 2020-12-31 .*\n$`, "run", "list", "settle", "--from", "2020-06-01", "--to", "2020-12-31")
	})

	t.Run("a wait times out, and a kill ends the run", func(t *testing.T) {
		id := startGated(t, "never")
		fails(t, remote.TimedOut, "the run goes on", "run", "wait", id, "--timeout", "100ms")
		succeeds(t, "run", "kill", id, "--reason", "wrong day")
		fails(t, remote.RunFailed, "cancelled.*wrong day", "run", "wait", "gated")
		fails(t, remote.Refused, "ended", "run", "kill", id)

		id = startGated(t, "never")
		succeeds(t, "job", "kill", "gated")
		fails(t, remote.RunFailed, "cancelled", "run", "wait", id)
	})
}
