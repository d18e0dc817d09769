//go:build packaging

package packaging

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shardcron/shardcron/sdk"
)

// afterDrain is what an executor needs, past its drain timeout, to interrupt
// its handlers, report them and give up its lease.
const afterDrain = 5 * time.Second

// drainTimeout returns the one that an executor with this config would use.
// The SDK exports no default, and watching a drain would take that long.
func drainTimeout(t *testing.T, cfg sdk.Config) time.Duration {
	t.Helper()
	executor, err := sdk.New(cfg)
	must(t, err)
	return time.Duration(reflect.ValueOf(executor).Elem().FieldByName("config").FieldByName("DrainTimeout").Int())
}

func TestEveryGracePeriodOutlastsADrain(t *testing.T) {
	parse := func(text string) time.Duration {
		d, err := time.ParseDuration(text)
		must(t, err)
		return d
	}
	example, err := sdk.LoadConfig(manifests + "/shardcron.yaml")
	must(t, err)
	byDefault := drainTimeout(t, sdk.Config{App: "any"})
	dockerRun := regexp.MustCompile(`docker run .*--stop-timeout (\d+)`).FindStringSubmatch(read(t, root, "docs/install.md"))
	if dockerRun == nil {
		t.Fatal("docs/install.md has no docker run with --stop-timeout")
	}
	for _, c := range []struct {
		setting      string
		grace, drain time.Duration
	}{
		{"TimeoutStopSec", parse(strings.Join(unitSettings(t)["TimeoutStopSec"], " ")), byDefault},
		{"terminationGracePeriodSeconds", time.Duration(podOf(t, "agent.yaml").GraceSeconds) * time.Second, drainTimeout(t, example)},
		{"--stop-timeout", parse(dockerRun[1] + "s"), byDefault},
	} {
		if c.drain <= 0 || c.grace < c.drain+afterDrain {
			t.Errorf("%s is %s, but a drain may take %s and %s more", c.setting, c.grace, c.drain, afterDrain)
		}
	}
}

func TestTheUnitLeavesScriptsToDrain(t *testing.T) {
	if mode := unitSettings(t)["KillMode"]; !slices.Equal(mode, []string{"mixed"}) {
		t.Errorf("KillMode is %q, so a stop would not signal the agent alone and then kill what is left", mode)
	}
}
