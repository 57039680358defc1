package schemas

import (
	"encoding"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/cli"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var verdicts = []schema.Verdict{schema.Pass, schema.Fail, schema.Inconclusive, schema.BudgetExhausted,
	schema.OracleDrift, schema.ConfigError}

// storedSchemas allow fields and codes that they do not know, as every reader must.
func storedSchemas() map[string]shape {
	return map[string]shape{
		"verdict": document[schema.RunVerdict]("verdict.json, and what a run prints with --json",
			schema.VerdictSchema),
		"result":     document[schema.Result]("A world's result.json", schema.ResultSchema),
		"run":        document[schema.Run]("A bundle's run.json", schema.RunSchema),
		"manifest":   document[schema.Manifest]("A bundle's MANIFEST.json", schema.ManifestSchema),
		"world":      document[schema.World]("world.thesis", schema.WorldSchema),
		"lock":       document[schema.Lock](".prothesis/lock", schema.LockSchema),
		"regression": document[schema.Regression]("A file of .prothesis/regressions", schema.RegressionSchema),
		"journal":    document[schema.JournalRow]("A line of journal.jsonl", schema.JournalSchema),
		"error": document[schema.Failure]("What --json prints when a command cannot do its work",
			schema.ErrorSchema),
		"oracle-request": document[oracle.Request]("What an oracle reads on stdin", oracle.RequestSchema),
		"oracle-finding": document[oracle.Finding]("What an oracle writes on stdout", oracle.FindingSchema),
		"history":        document[oracle.Record]("A line of history.jsonl", ""),
		"events":         document[oracle.Event]("A line of events.jsonl", ""),
		"logtimes":       document[schema.LogTime]("A line of logtimes.jsonl", ""),
	}
}

// addPrinted adds the documents of --json. One that is stored too keeps the title that it has.
func addPrinted(t *testing.T, all map[string]shape) {
	for _, kind := range cli.DocumentKinds {
		field, ok := kind.Type.FieldByName("Schema")
		require.True(t, ok && field.Tag.Get("json") == "schema", "%s needs a field Schema", kind.Type)
		require.NotEmpty(t, kind.Type.Name(), "%s needs a named type", kind.Schema)
		s := documentOf(kind.Type, "What `thesis "+kind.Command+" --json` prints", kind.Schema)
		if other, taken := all[kind.Name]; taken {
			require.Equal(t, other.properties(), s.properties(), "two documents are named %s", kind.Name)
			continue
		}
		all[kind.Name] = s
	}
}

func document[T any](title, version string) shape {
	return documentOf(reflect.TypeFor[T](), title, version)
}

func documentOf(t reflect.Type, title, version string) shape {
	s := stored(t).with(shape{"title": title})
	if version != "" {
		s.properties()["schema"] = shape{"const": version}
	}
	if s.properties()["exit_code"] != nil {
		var pairs []shape
		for _, v := range verdicts {
			pairs = append(pairs, shape{"properties": shape{"verdict": shape{"const": v},
				"exit_code": shape{"const": v.ExitCode()}}})
		}
		s["oneOf"] = pairs
	}
	return s
}

// stored describes what encoding/json writes for a type.
func stored(t reflect.Type) shape {
	switch reflect.Zero(t).Interface().(type) {
	case json.RawMessage, nil:
		return shape{}
	case time.Time:
		return shape{"type": "string", "format": "date-time"}
	case time.Duration:
		return shape{"type": "integer", "description": "Nanoseconds"}
	case schema.Digest:
		return matching("^[0-9a-f]{64}$")
	case schema.Verdict:
		return enum(verdicts...)
	case schema.Code:
		return matching(`^[a-z_]+\.[a-z_]+$`)
	case oracle.Type:
		return enum(oracle.Invoke, oracle.Ok, oracle.Fail, oracle.Info)
	case oracle.Status:
		return enum(oracle.OK, oracle.Violation, oracle.Unknown, oracle.Limit, oracle.Invalid)
	case json.Marshaler, encoding.TextMarshaler:
		if t.Kind() != reflect.Pointer {
			panic(t.String() + " writes itself, so it needs a case here")
		}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return stored(t.Elem())
	case reflect.Slice:
		return typed("array", "null").with(shape{"items": stored(t.Elem())})
	case reflect.Map:
		return typed("object", "null").with(shape{"additionalProperties": stored(t.Elem())})
	case reflect.Struct:
		properties, required := shape{}, []string{}
		for _, f := range fieldsOf(t) {
			if properties[f.name] != nil {
				panic(t.String() + " has two fields named " + f.name)
			}
			properties[f.name] = stored(f.of)
			if f.of.Kind() == reflect.Pointer && !f.optional {
				properties[f.name] = anyOf(stored(f.of), typed("null"))
			}
			if !f.optional {
				required = append(required, f.name)
			}
		}
		return shape{"type": "object", "properties": properties, "required": required}
	case reflect.String:
		return typed("string")
	case reflect.Bool:
		return typed("boolean")
	case reflect.Int, reflect.Int64, reflect.Uint64:
		return typed("integer")
	case reflect.Float64:
		return typed("number")
	}
	panic("a stored document cannot hold a " + t.String())
}
