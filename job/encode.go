package job

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"time"

	"github.com/shardcron/shardcron/internal/field"
	"github.com/shardcron/shardcron/schedule"
)

// Encode returns the stored form: canonical JSON of the spec with its defaults
// and without its name. Specs that differ only in spelling out a default encode alike.
//
// Older releases refuse a field that they do not know, so a new field must be
// absent from this form unless the job uses it.
func (s Spec) Encode() []byte {
	s = s.WithDefaults()
	s.Name, s.Retry, s.Steps = "", s.Retry.trimmed(), changeSteps(s.Steps, Step.trimmed)
	if s.Mode == ModeSharded {
		s.Mode = ""
	}
	return marshal(s)
}

// Readable returns the spec as JSON for people: with its name and defaults,
// under the keys of the YAML file, and with durations such as "1m30s". It
// leaves out the defaults that do not apply to a workflow, a map or a tasks job.
func (s Spec) Readable() json.RawMessage {
	s = s.WithDefaults()
	if s.IsWorkflow() || s.Mode == ModeMap || s.Mode == ModeTasks {
		s.Shards, s.Strategy = 0, ""
	}
	if s.IsWorkflow() {
		s.Mode, s.Failover, s.MaxFailovers = "", nil, 0
	} else if s.Mode == ModeTasks {
		s.Overlap, s.QueueLimit, s.Misfire, s.MisfireThreshold, s.MisfireLimit = "", 0, "", 0, 0
	}
	return readable(reflect.ValueOf(s))
}

func readable(settings reflect.Value) json.RawMessage {
	var members []string
	for f, value := range settings.Fields() {
		if value.IsZero() {
			continue
		}
		shown := value.Interface()
		switch v := shown.(type) {
		case time.Duration:
			shown = field.FormatDuration(v)
		case Retry:
			policy := v.Policy()
			v.Backoff, v.MaxBackoff = policy.Backoff, policy.MaxBackoff
			shown = readable(reflect.ValueOf(v))
		case []schedule.Trigger:
			list := make([]json.RawMessage, len(v))
			for i := range v {
				list[i] = readable(value.Index(i))
			}
			shown = list
		}
		key, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		members = append(members, fmt.Sprintf("%q:%s", key, marshal(shown)))
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}

func marshal(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // A spec holds only text, integers and booleans, which always encode.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
