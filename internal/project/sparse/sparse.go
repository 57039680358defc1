// Package sparse encodes settings without those that are at their defaults, so
// that a new option moves no lock and renames no world.
package sparse

import (
	"bytes"
	"encoding/json"
	"reflect"

	"github.com/thesis/thesis/pkg/schema"
)

// Diff returns the members of value's JSON object that differ from those of
// defaults, at any depth.
func Diff(value, defaults any) (map[string]any, error) {
	v, err := tree(value)
	if err != nil {
		return nil, err
	}
	d, err := tree(defaults)
	return diff(v, d), err
}

// Marshal returns Diff as canonical JSON, or nil if nothing differs. Decoding
// it over defaults gives value again.
func Marshal(value, defaults any) (json.RawMessage, error) {
	changed, err := Diff(value, defaults)
	if err != nil || len(changed) == 0 {
		return nil, err
	}
	return schema.Canonical(changed)
}

func tree(v any) (object map[string]any, err error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	err = dec.Decode(&object)
	return object, err
}

func diff(value, defaults map[string]any) map[string]any {
	changed := map[string]any{}
	for key, d := range defaults {
		if _, kept := value[key]; !kept && !isEmpty(d) {
			changed[key] = nil
		}
	}
	for key, v := range value {
		inner, isObject := v.(map[string]any)
		innerDefaults, hasDefaults := defaults[key].(map[string]any)
		switch {
		case isEmpty(v) && isEmpty(defaults[key]), reflect.DeepEqual(v, defaults[key]):
		case isObject && hasDefaults:
			if d := diff(inner, innerDefaults); len(d) > 0 {
				changed[key] = d
			}
		default:
			changed[key] = v
		}
	}
	return changed
}

func isEmpty(v any) bool {
	switch v := v.(type) {
	case []any:
		return len(v) == 0
	case map[string]any:
		return len(v) == 0
	}
	return v == nil
}
