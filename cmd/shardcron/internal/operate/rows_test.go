package operate

import (
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
	"github.com/shardcron/shardcron/proto/apipb"
)

func TestSkippedFiresAndGapsAreListedUnderTheirJob(t *testing.T) {
	end := timestamppb.New(time.Unix(60, 0))
	for want, run := range map[string]*apipb.Run{
		"a/j|skipped|||||at least 9 fires until " + when(end) + ": misfire": {
			App: "a", Job: "j", Outcome: apipb.Outcome_OUTCOME_SKIPPED, Fires: 9, AtLeast: true, LastFireTime: end, Reason: "misfire",
		},
		"a|gap|||||no records until " + when(end): {App: "a", Gap: true, LastFireTime: end},
		"a:j:1|waiting|||||":                      {Id: "a:j:1"},
	} {
		if got := strings.Join(runListing().row(run), "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOnlyAShardsLastAttemptHasItsLinesShown(t *testing.T) {
	var out strings.Builder
	printEndings(&session{Screen: screen.New(&out, &out)}, apipb.Shape_SHAPE_UNSPECIFIED, []*apipb.RunShard{
		{Shard: 0},
		{Shard: 1, Attempts: []*apipb.Attempt{{Number: 1, LastLines: "mended since"}, {Number: 2}}},
		{Listener: "after-run", Attempts: []*apipb.Attempt{{Number: 1, Error: "short", LastLines: "one\n\x1b[2Jtwo"}}},
	})
	if want := "\nLast lines of after-run, attempt 1:\n  | one\n  | \\x1b[2Jtwo\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestEveryHindranceHasWords(t *testing.T) {
	for n, name := range apipb.Hindrance_name {
		if n != 0 && hindrance(&apipb.Job{Hindrance: apipb.Hindrance(n), Fault: "a fault"}) == "" {
			t.Errorf("%s has none", name)
		}
	}
}

func TestAFailedJobHasAProblemWhileANewerRunFailsToo(t *testing.T) {
	j := &apipb.Job{
		NeedsAttention: true,
		LastRun:        &apipb.Run{Id: "a:j:1", Failed: 1},
		LastFailure:    &apipb.Failure{RunId: "a:j:2", Shard: 2, Instance: "box", Error: "no bank"},
	}
	if got := problem(j); got != "shard 2 on box: no bank" {
		t.Errorf("got %q", got)
	}
}
