package sdk

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
)

// encodeData returns a subtask's payload or result as it is stored.
func encodeData[T any](what string, value *T) ([]byte, error) {
	data, err := json.Marshal(value)
	switch {
	case err != nil:
		return nil, Permanent(fmt.Errorf("the %s cannot be written as JSON: %w; use values that can", what, err))
	case len(data) > MaxSubtaskData:
		return nil, Permanent(fmt.Errorf("the %s has %d bytes as JSON, and the limit is %d; store the data elsewhere, and pass its address", what, len(data), MaxSubtaskData))
	}
	return data, nil
}

// decodeData fails for this attempt only: in a rolling deploy, the next may be
// on an instance of the release that wrote the data.
func decodeData[T any](what string, subtask int, data []byte, into *T) error {
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("the %s of subtask %d does not fit the type %T: %w; keep the type compatible while runs are under way", what, subtask, *into, err)
	}
	return nil
}

// checkCarried refuses types with fields that JSON would drop without a word.
func checkCarried(types ...reflect.Type) error {
	seen := map[reflect.Type]bool{}
	for ; len(types) > 0; types = types[1:] {
		t := types[0]
		if seen[t] || encodesItself(t) {
			continue
		}
		seen[t] = true
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			types = append(types, t.Elem())
		case reflect.Struct:
			for f := range t.Fields() {
				switch {
				case f.Tag.Get("json") == "-" || f.Name == "_":
				case f.IsExported() || f.Anonymous && f.Type.Kind() == reflect.Struct:
					types = append(types, f.Type)
				default:
					return fmt.Errorf("payloads and results travel as JSON, which would lose the field %s of %s; export it, or tag it `json:\"-\"`", f.Name, t)
				}
			}
		default: // it has no parts
		}
	}
	return nil
}

func encodesItself(t reflect.Type) bool {
	t = reflect.PointerTo(t)
	return t.Implements(reflect.TypeFor[json.Marshaler]()) || t.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}
