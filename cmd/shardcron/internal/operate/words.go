package operate

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/shardcron/shardcron/cmd/shardcron/internal/screen"
	"github.com/shardcron/shardcron/proto/apipb"
)

// word turns SHARD_STATE_FAILING_OVER into "failing over". Zero has no word.
func word(e protoreflect.Enum) string {
	values := e.Descriptor().Values()
	value := values.ByNumber(e.Number())
	if e.Number() == 0 {
		return ""
	}
	if value == nil { // from a newer console
		return "unknown"
	}
	prefix := strings.TrimSuffix(string(values.ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(string(value.Name()), prefix), "_", " "))
}

func number(n int32) string { return strconv.Itoa(int(n)) }

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(text string) bool { return text == "" }), separator)
}

// given returns text if the condition holds, for [join] and for facts.
func given(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func some(n int32, what string) string { return given(n > 0, number(n)+" "+what) }

// unit returns what the shards of a shape are called.
func unit(shape apipb.Shape) string {
	return cmp.Or(map[apipb.Shape]string{
		apipb.Shape_SHAPE_MAP: "subtasks", apipb.Shape_SHAPE_TASKS: "tasks", apipb.Shape_SHAPE_WORKFLOW: "steps",
	}[shape], "shards")
}

// part names one shard of a run by its number.
func part(shard int32, shape apipb.Shape) string {
	if shape == apipb.Shape_SHAPE_MAP {
		return "subtask " + number(shard)
	}
	return "shard " + number(shard)
}

func shardStates(c *apipb.ShardCounts) string {
	return join(", ", some(c.GetStuck(), "stuck"), some(c.GetFailingOver(), "failing over"), some(c.GetRetrying(), "retrying"),
		some(c.GetRunning(), "running"), some(c.GetWaiting(), "waiting"), some(c.GetParked(), "parked"),
		some(c.GetDisabled(), "disabled"), some(c.GetIdle(), "idle"))
}

func progress(done, total int64) string {
	if total > 0 {
		return fmt.Sprintf("%d/%d", done, total)
	}
	return given(done > 0, strconv.FormatInt(done, 10))
}

// failure says what failed, where and why.
func failure(f *apipb.Failure, shape apipb.Shape) string {
	if f == nil {
		return ""
	}
	what := cmp.Or(f.GetListener(), given(f.GetStep() != "", "step "+f.GetStep()), given(f.GetTask() != "", "task "+f.GetTask()), part(f.GetShard(), shape))
	return join(": ", join(" on ", what, f.GetInstance()), screen.Brief(f.GetError()))
}
