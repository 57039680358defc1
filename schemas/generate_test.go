// Package schemas generates the JSON Schemas in this folder from the Go types:
//
//	go test ./schemas -update
package schemas

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite the schemas")

const suffix = ".schema.json"

// shape is a JSON Schema.
type shape map[string]any

func typed(types ...string) shape {
	if len(types) == 1 {
		return shape{"type": types[0]}
	}
	return shape{"type": types}
}

func anyOf(shapes ...shape) shape { return shape{"anyOf": shapes} }

func enum[T any](values ...T) shape { return shape{"enum": values} }

func matching(pattern string) shape { return shape{"type": "string", "pattern": pattern} }

func ref(name string) shape { return shape{"$ref": "#/$defs/" + name} }

func (s shape) with(more shape) shape {
	both := maps.Clone(s)
	maps.Copy(both, more)
	return both
}

// at returns the shape of a property, or of a property's property.
func (s shape) at(path ...string) shape {
	for _, name := range path {
		s = s.properties()[name].(shape)
	}
	return s
}

func (s shape) properties() shape { return s["properties"].(shape) }

// field is a member of a struct, as JSON has it.
type field struct {
	name     string
	of       reflect.Type
	optional bool
}

func fieldsOf(t reflect.Type) (all []field) {
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch {
		case f.Anonymous && name == "" && f.Type.Kind() == reflect.Pointer:
			for _, inner := range fieldsOf(f.Type.Elem()) {
				all = append(all, field{inner.name, inner.of, true})
			}
		case f.Anonymous && name == "":
			all = append(all, fieldsOf(f.Type)...)
		case name != "" && name != "-":
			all = append(all, field{name, f.Type, strings.Contains(options, "omit")})
		}
	}
	return all
}

func TestTheSchemasAreThoseOfTheTypes(t *testing.T) {
	all := storedSchemas()
	all["thesis"], all["known-problems"] = projectSchema(t), problemsSchema()
	addPrinted(t, all)
	var want []string
	for name, s := range all {
		var text bytes.Buffer
		enc := json.NewEncoder(&text)
		enc.SetIndent("", "  ")
		enc.SetEscapeHTML(false)
		require.NoError(t, enc.Encode(s.with(shape{"$schema": "https://json-schema.org/draft/2020-12/schema"})))
		if want = append(want, name+suffix); *update {
			require.NoError(t, os.WriteFile(name+suffix, text.Bytes(), 0o644))
		}
		committed, _ := os.ReadFile(name + suffix)
		assert.True(t, bytes.Equal(text.Bytes(), committed), "%s%s is out of date; run: go test ./schemas -update",
			name, suffix)
	}
	found, err := filepath.Glob("*.json")
	require.NoError(t, err)
	assert.Equal(t, slices.Sorted(slices.Values(want)), found)
}
