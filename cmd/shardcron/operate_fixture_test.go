//go:build unix

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/remote"
	"github.com/shardcron/shardcron/internal/cmdtest"
)

// shopJobs has a job for each way to end. A shard of "gated" but the first runs
// until a file with the name of the run's parameter appears.
const shopJobs = `
app: shop
zone: Asia/Shanghai
jobs:
  settle:
    cron: "0 2 1 1 *"
    shards: 2
    shard_params: {0: 北京, 1: Lagos}
    script: {shell: 'echo "settling $SHARDCRON_SHARD_PARAM $SHARDCRON_PARAM"'}
  flaky:
    shards: 3
    script: {shell: '[ "$SHARDCRON_SHARD" != 1 ] || [ -e mended ] || { echo writing >&2; echo disk full >&2; exit 9; }'}
  gated:
    shards: 2
    script: {shell: '[ "$SHARDCRON_SHARD" = 0 ] && exit; echo before; until [ -e "$SHARDCRON_PARAM" ]; do sleep 0.05; done; echo after'}
`

const (
	shopOperator = "the-token-of-an-operator"
	shopViewer   = "the-token-of-a-mere-viewer"
)

// shop is a dev cluster with shopJobs, at which the commands of its test aim.
type shop struct{ dir, etcd string }

func startShop(t *testing.T) shop {
	t.Helper()
	return startShopWith(t, shopJobs, 3)
}

// startShopWith takes another file, and how many jobs and workflows it has.
func startShopWith(t *testing.T, config string, jobs int) shop {
	t.Helper()
	t.Setenv(operatorTokenVariable, shopOperator)
	t.Setenv(viewerTokenVariable, shopViewer)
	t.Setenv(remote.CAVariable, "")
	t.Setenv("TZ", "America/Sao_Paulo")
	file := writeConfig(t, config)
	dev := startDev(t, t.TempDir(), "-f", file, "--executors", "2")
	addresses := dev.Await(`Console +http://(\S+)\netcd +(\S+)\n`)
	t.Setenv(remote.ServerVariable, addresses[1])
	awaitSays(t, `shop +shop-\d +2 +`+strconv.Itoa(jobs)+` +0\n`, "app", "list")
	return shop{filepath.Dir(file), addresses[2]}
}

func (s shop) touch(t *testing.T, name string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, name), nil, 0o600); err != nil {
		t.Fatal(err)
	}
}

// succeeds runs a command, and returns its standard output.
func succeeds(t *testing.T, args ...string) string {
	t.Helper()
	p := cmdtest.Start(t, args...)
	p.AwaitExit(0)
	return p.Stdout.String()
}

func wantMatch(t *testing.T, text, pattern string) []string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("want %s in\n%s", pattern, text)
	}
	return match
}

// says runs a command, whose standard output must match.
func says(t *testing.T, pattern string, args ...string) []string {
	t.Helper()
	return wantMatch(t, succeeds(t, args...), pattern)
}

// awaitSays repeats a command until its standard output matches.
func awaitSays(t *testing.T, pattern string, args ...string) {
	t.Helper()
	cmdtest.Eventually(t, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(succeeds(t, args...)) })
}

// fails runs a command, whose standard error must match, and returns its standard output.
func fails(t *testing.T, kind remote.Kind, pattern string, args ...string) string {
	t.Helper()
	p := cmdtest.Start(t, args...)
	p.AwaitExit(int(kind))
	wantMatch(t, p.Stderr.String(), pattern)
	return p.Stdout.String()
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return value
}

// startGated triggers the job "gated", and returns the run's id once its second shard waits.
func startGated(t *testing.T, gate string) string {
	t.Helper()
	id := strings.TrimSpace(succeeds(t, "job", "trigger", "gated", "--param", gate))
	awaitSays(t, `(?s)0 +succeeded.*\n1 +- +1 +running`, "run", "show", id)
	return id
}
