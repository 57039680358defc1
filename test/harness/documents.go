package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/thesis/thesis/internal/testenv"
)

// CheckDocument checks a command's stdout, if it is a JSON document with a "schema", against the closed schemas of that
// kind. A kind may have several, as search and replay add fields to a verdict.
func CheckDocument(stdout string) error {
	var head struct{ Schema string }
	if _ = json.Unmarshal([]byte(stdout), &head); head.Schema == "" {
		return nil
	}
	byKind, err := schemasByKind()
	if err != nil {
		return err
	}
	doc, err := jsonschema.UnmarshalJSON(strings.NewReader(stdout))
	if err != nil {
		return err
	}
	problems := fmt.Errorf("no file of schemas/ describes this %s", head.Schema)
	for _, s := range byKind[head.Schema] {
		if err = s.Validate(doc); err == nil {
			return nil
		}
		problems = errors.Join(problems, err)
	}
	return problems
}

var schemasByKind = sync.OnceValues(func() (map[string][]*jsonschema.Schema, error) {
	paths, err := filepath.Glob(filepath.Join(testenv.Root(), "schemas", "*.schema.json"))
	byKind := map[string][]*jsonschema.Schema{}
	for _, path := range paths {
		s, err := closedSchema(strings.TrimSuffix(filepath.Base(path), ".schema.json"))
		if err != nil {
			return nil, err
		}
		if field := s.Properties["schema"]; field != nil && field.Const != nil {
			kind := fmt.Sprint(*field.Const)
			byKind[kind] = append(byKind[kind], s)
		}
	}
	return byKind, err
})

// closedSchema compiles a file of schemas/. Unlike that file it refuses a field that it does not know, so that none
// goes undescribed.
func closedSchema(name string) (*jsonschema.Schema, error) {
	open, err := os.ReadFile(filepath.Join(testenv.Root(), "schemas", name+".schema.json"))
	if err != nil {
		return nil, err
	}
	closed := bytes.ReplaceAll(open, []byte(`"required": [`), []byte(`"additionalProperties": false, "required": [`))
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(closed))
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	if err := c.AddResource(name, doc); err != nil {
		return nil, err
	}
	return c.Compile(name)
}
