package sdk_test

import (
	"context"
	"regexp"
	"testing"

	"github.com/shardcron/shardcron/sdk"
)

func tally(counts map[string]int) { counts["rows"]++ }

func TestAPanicsErrorListsTheHandlersCallsAndNoOthers(t *testing.T) {
	a := newApp(t)
	a.start(sdk.Config{}, sdk.Job{}, sdk.Simple(func(context.Context, sdk.Shard) error {
		tally(nil)
		return nil
	}))
	want := regexp.MustCompile(`^panic: assignment to entry in nil map\npanic_test.go:\d+ in \S+\.tally\npanic_test.go:\d+ in \S+\.func1$`)
	if got := a.results(1)[0].Error; !want.MatchString(got) {
		t.Errorf("got the error %q", got)
	}
}
