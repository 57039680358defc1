package script

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Call is one call of a Func. Among its arguments undefined is null, an Error is
// its text, and a regular expression is {"regexp": source, "flags": flags}.
type Call struct {
	Name string
	Args []json.RawMessage
	Line int
}

// Decode stores the arguments in what into points to. It refuses surplus
// arguments, unknown keys and wrong types; a missing argument changes nothing.
func (c Call) Decode(into ...any) error {
	for i, arg := range c.Args {
		if string(arg) == "null" {
			continue
		}
		if i >= len(into) {
			return fmt.Errorf("%s: too many arguments: it takes %d", c.Name, len(into))
		}
		decoder := json.NewDecoder(bytes.NewReader(arg))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(into[i]); err != nil {
			return fmt.Errorf("%s: argument %d: %s", c.Name, i+1, inJavaScript(err))
		}
	}
	return nil
}

// inJavaScript words a decoding error without Go's types.
func inJavaScript(err error) string {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return strings.Replace(strings.TrimPrefix(err.Error(), "json: "), "unknown field", "unknown key", 1)
	}
	want := "a whole number"
	switch wrong.Type.Kind() {
	case reflect.String:
		want = "a string"
	case reflect.Bool:
		want = "true or false"
	case reflect.Slice, reflect.Array:
		want = "an array"
	case reflect.Struct, reflect.Map:
		want = "an object"
	case reflect.Float32, reflect.Float64:
		want = "a number"
	}
	key := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
	return strings.TrimSpace(fmt.Sprintf("%s must be %s, not %s", key, want, wrong.Value))
}

// Unset lists the members of an argument that are undefined or null, as a misspelt field of an answer is.
func (c Call) Unset(argument int) []string {
	var members map[string]json.RawMessage
	if argument < len(c.Args) {
		_ = json.Unmarshal(c.Args[argument], &members) // only an object has any
	}
	maps.DeleteFunc(members, func(_ string, value json.RawMessage) bool { return string(value) != "null" })
	return slices.Sorted(maps.Keys(members))
}

// Abort marks a Func's error as the end of the program, not a refusal.
func Abort(err error) error { return aborted{err} }

type aborted struct{ error }

// refusal is what a program sees of a Func's error.
type refusal struct {
	OK    bool   `json:"ok"`
	Error string `json:"error"`
}
