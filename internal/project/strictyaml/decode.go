package strictyaml

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/internal/text/suggest"
)

// Decode lays the value over what the structs already hold: it merges into a
// struct or a map, and replaces a list. Several structs share one mapping's keys, and
// so do the variables in a Keys.
func (v Value) Decode(structs ...any) error {
	fields := map[string]reflect.Value{}
	for _, s := range structs {
		keys, isKeys := s.(Keys)
		for name, variable := range keys {
			fields[name] = reflect.ValueOf(variable).Elem()
		}
		if !isKeys {
			collect(reflect.ValueOf(s).Elem(), fields)
		}
	}
	return v.decodeFields(fields)
}

// Keys holds a pointer to a variable for each of some keys that no struct has.
type Keys map[string]any

// Into decodes the value into any one variable, as Decode does a field.
func (v Value) Into(pointer any) error { return v.decode(reflect.ValueOf(pointer).Elem()) }

func collect(s reflect.Value, fields map[string]reflect.Value) {
	for i := range s.NumField() {
		field := s.Type().Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous && name == "" {
			collect(s.Field(i), fields)
		} else if name != "" && name != "-" {
			fields[name] = s.Field(i)
		}
	}
}

func (v Value) decodeFields(fields map[string]reflect.Value) error {
	entries, err := v.Entries()
	for _, e := range entries {
		field, known := fields[e.Key.Text()]
		if !known {
			return e.Key.Errorf("unknown key %q%s", e.Key.Text(), suggest.For(e.Key.Text(), slices.Sorted(maps.Keys(fields))))
		}
		if err := e.Value.decode(field); err != nil {
			return err
		}
	}
	return err
}

func (v Value) decode(to reflect.Value) error {
	switch custom := to.Addr().Interface().(type) {
	case *Value:
		*custom = v
		return nil
	case encoding.TextUnmarshaler:
		return v.scalar(func(text string) error { return custom.UnmarshalText([]byte(text)) })
	case json.Unmarshaler:
		return v.decodeJSON(custom)
	}
	switch to.Kind() {
	case reflect.Struct:
		return v.Decode(to.Addr().Interface())
	case reflect.Map:
		return v.decodeMap(to)
	case reflect.Slice:
		items := v.Items()
		to.Set(reflect.MakeSlice(to.Type(), len(items), len(items)))
		for i, item := range items {
			if err := item.decode(to.Index(i)); err != nil {
				return err
			}
		}
		return nil
	case reflect.Pointer:
		if to.IsNil() {
			to.Set(reflect.New(to.Type().Elem()))
		}
		return v.decode(to.Elem())
	}
	return v.decodeScalar(to)
}

func (v Value) scalar(use func(text string) error) error {
	if v.IsNull() || v.node.Kind != yaml.ScalarNode {
		return v.Errorf("expected a single value, but found %s", v.describe()).Try("give it a value, in quotes if it has braces or brackets")
	}
	if err := use(v.Text()); err != nil {
		return v.Errorf("%v", err)
	}
	return nil
}

func (v Value) decodeScalar(to reflect.Value) error {
	switch text := strings.TrimSpace(v.Text()); {
	case to.Kind() == reflect.String:
		return v.scalar(func(text string) error { to.SetString(text); return nil })
	case to.Kind() == reflect.Bool:
		var b bool
		if v.IsNull() || v.node.Decode(&b) != nil {
			return v.Errorf("expected true or false, but found %s", v.describe())
		}
		to.SetBool(b)
	default:
		n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 48)
		if err != nil {
			return v.Errorf("expected a whole number, but found %s", v.describe())
		}
		to.SetInt(n)
	}
	return nil
}

func (v Value) decodeMap(to reflect.Value) error {
	entries, err := v.Entries()
	if to.IsNil() {
		to.Set(reflect.MakeMap(to.Type()))
	}
	for _, e := range entries {
		item := reflect.New(to.Type().Elem()).Elem()
		if err := e.Value.decode(item); err != nil {
			return err
		}
		to.SetMapIndex(reflect.ValueOf(e.Key.Text()), item)
	}
	return err
}

func (v Value) decodeJSON(to json.Unmarshaler) error {
	var free any
	err := v.node.Decode(&free)
	var data []byte
	if err == nil {
		data, err = json.Marshal(free)
	}
	if err == nil {
		err = to.UnmarshalJSON(data)
	}
	if err != nil {
		return v.Errorf("%v", err)
	}
	return nil
}
