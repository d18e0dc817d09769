package service

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/shardcron/shardcron/internal/mirror"
	"github.com/shardcron/shardcron/job"
	"github.com/shardcron/shardcron/proto/apipb"
)

// settings lists every key of a job, and each override of a part of one.
func settings(j *mirror.Job) []*apipb.Setting {
	overrides := j.Control.GetOverrides()
	declared, inForce := valuesUnder(j, nil), valuesUnder(j, overrides)
	keys := slices.Collect(maps.Keys(overrides))
	for f := range reflect.TypeFor[job.Spec]().Fields() {
		if key := f.Tag.Get("yaml"); key != "-" && key != "steps" { // steps cannot be overridden
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	var out []*apipb.Setting
	for _, key := range slices.Compact(keys) {
		out = append(out, &apipb.Setting{
			Key: key, Value: inForce[key], Declared: declared[key], Overridden: len(overridesOf(key, overrides)) > 0,
		})
	}
	return out
}

// valuesUnder returns a job's values as they would be typed, by key and by the
// dotted key of each part. It goes by way of the spec's readable form, so that a
// new field of a job needs no change here.
//
// Overrides that no longer fit the declaration are shown as they were typed: an
// operator must see them to reset them.
func valuesUnder(j *mirror.Job, overrides map[string]string) map[string]string {
	values := map[string]string{}
	if spec, _, err := job.Resolve(j.Name, j.Declared.GetSpec(), overrides); err == nil {
		flatten(values, "", spec.Readable())
	} else if len(overrides) > 0 {
		values = valuesUnder(j, nil)
		maps.Copy(values, overrides)
	}
	return values
}

func flatten(into map[string]string, prefix string, object json.RawMessage) {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil {
		return // it has no parts
	}
	for key, value := range members {
		var text string
		if json.Unmarshal(value, &text) != nil {
			text = string(value) // not text, so it has no quotes to take off
			flatten(into, prefix+key+".", value)
		}
		into[prefix+key] = text
	}
}

// overridesOf returns the overridden keys that are key itself, or a part of it.
func overridesOf(key string, overrides map[string]string) (found []string) {
	for other := range overrides {
		if other == key || isPart(other, key) {
			found = append(found, other)
		}
	}
	slices.Sort(found)
	return found
}

// isPart reports whether part lies inside whole, as retry.attempts does in retry.
func isPart(part, whole string) bool {
	top, _, nested := strings.Cut(part, ".")
	return nested && top == whole
}
