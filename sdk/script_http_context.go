package sdk

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// maxFailedSteps keeps their list within what servers take in a header.
const maxFailedSteps = 20

// shardFact is one thing that a script or an endpoint is told of its shard.
type shardFact struct{ variable, header, value string }

func shardFacts(s Shard) []shardFact {
	facts := []shardFact{
		{"SHARDCRON_JOB", "Shardcron-Job", s.Job},
		{"SHARDCRON_RUN_ID", "Shardcron-Run-Id", s.RunID},
		{"SHARDCRON_SHARD", "Shardcron-Shard", strconv.Itoa(s.Index)},
		{"SHARDCRON_SHARDS", "Shardcron-Shards", strconv.Itoa(s.Total)},
		{"SHARDCRON_FIRE_TIME", "Shardcron-Fire-Time", s.FireTime.UTC().Format(time.RFC3339Nano)},
		{"SHARDCRON_ATTEMPT", "Shardcron-Attempt", strconv.Itoa(s.Attempt)},
		{"SHARDCRON_FENCING_TOKEN", "Shardcron-Fencing-Token", strconv.FormatInt(s.FencingToken, 10)},
		{"SHARDCRON_IDEMPOTENCY_KEY", "Idempotency-Key", s.IdempotencyKey()},
		{"SHARDCRON_PARAM", "Shardcron-Param", s.Param},
		{"SHARDCRON_SHARD_PARAM", "Shardcron-Shard-Param", s.ShardParam},
		{"SHARDCRON_INSTANCE", "Shardcron-Instance", s.Instance},
	}
	if step := s.Step; step != nil {
		facts = append(facts,
			shardFact{"SHARDCRON_WORKFLOW", "Shardcron-Workflow", step.Workflow},
			shardFact{"SHARDCRON_WORKFLOW_RUN_ID", "Shardcron-Workflow-Run-Id", step.RunID},
			shardFact{"SHARDCRON_STEP", "Shardcron-Step", step.Name},
			shardFact{"SHARDCRON_FAILED_STEPS", "Shardcron-Failed-Steps", strings.Join(step.Failed[:min(len(step.Failed), maxFailedSteps)], ",")})
	}
	if s.Task != nil {
		facts = append(facts, shardFact{"SHARDCRON_TASK_KEY", "Shardcron-Task-Key", s.Task.Key})
	}
	return facts
}

// allFacts has every variable and header that some attempt sets.
func allFacts() []shardFact { return shardFacts(Shard{Step: &StepInfo{}, Task: &Task{}}) }

// elasticJobContext returns the shard as ElasticJob's ShardingContext, with its
// keys in its order.
func elasticJobContext(s Shard) string {
	text, _ := json.Marshal(struct { // Strings and numbers cannot fail.
		JobName            string `json:"jobName"`
		TaskID             string `json:"taskId"`
		ShardingTotalCount int    `json:"shardingTotalCount"`
		JobParameter       string `json:"jobParameter"`
		ShardingItem       int    `json:"shardingItem"`
		ShardingParameter  string `json:"shardingParameter,omitempty"`
	}{
		s.Job, fmt.Sprintf("%s@-@%d@-@READY@-@%s@-@%d", s.Job, s.Index, s.Instance, os.Getpid()),
		s.Total, s.Param, s.Index, s.ShardParam,
	})
	return string(text)
}

// asciiJSON escapes what a header cannot carry. Any JSON parser undoes it.
func asciiJSON(text string) string {
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit <= '~' {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return ascii.String()
}

// percentEncode escapes what a header cannot carry, and leaves the rest, such as
// a time, readable. It escapes + too, which form decoders take for a space.
func percentEncode(text string) string {
	var encoded strings.Builder
	for _, b := range []byte(text) {
		if b > ' ' && b <= '~' && b != '%' && b != '+' {
			encoded.WriteByte(b)
		} else {
			fmt.Fprintf(&encoded, "%%%02X", b)
		}
	}
	return encoded.String()
}
