package test

import (
	"bytes"
	"cmp"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

// validator checks a document against a file of schemas/. Unlike that file it
// refuses a field that it does not know, so that none goes undescribed.
func validator(t *testing.T, name string) func(doc string) error {
	t.Helper()
	parse := func(text string) any {
		doc, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		require.NoError(t, err, text)
		return doc
	}
	source := &project{t: t, dir: testenv.Root()}
	closed := strings.ReplaceAll(source.read("schemas/"+name+".schema.json"), `"required": [`, `"additionalProperties": false, "required": [`)
	c := jsonschema.NewCompiler()
	c.AssertFormat()
	require.NoError(t, c.AddResource(name, parse(closed)))
	s, err := c.Compile(name)
	require.NoError(t, err)
	return func(doc string) error { return s.Validate(parse(doc)) }
}

// conformsToTheSchemas checks all that thesis has stored in the project, and says how many files of each kind that was.
func (p *project) conformsToTheSchemas() map[string]int {
	p.t.Helper()
	seen, validators := map[string]int{}, map[string]func(string) error{}
	check := func(name, text string) {
		base := path.Base(name)
		kind, _, _ := strings.Cut(strings.ToLower(base), ".")
		kind = cmp.Or(map[string]string{"oracles": "oracle-finding", "regressions": "regression"}[path.Base(path.Dir(name))], kind)
		if seen[kind]++; validators[kind] == nil {
			validators[kind] = validator(p.t, kind)
		}
		docs := []string{text}
		if strings.Contains(base, ".jsonl") {
			docs = strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
		}
		for _, doc := range docs {
			require.NoError(p.t, validators[kind](doc), name)
		}
	}
	x, err := corpus.Open(p.dir).Index()
	require.NoError(p.t, err)
	for _, run := range x.Runs {
		b := p.bundle(run.ID)
		check(schema.ManifestFile, p.read(".prothesis/runs/"+run.ID+"/"+schema.ManifestFile))
		for _, file := range b.Manifest.Files {
			var text bytes.Buffer
			if name := strings.TrimSuffix(file.Path, ".zst"); path.Ext(name) != ".log" {
				require.NoError(p.t, b.Copy(&text, name))
				check(name, text.String())
			}
		}
	}
	saved, err := filepath.Glob(p.path(lock.RegressionsDir + "/*"))
	require.NoError(p.t, err)
	for _, name := range append(saved, lock.Path, ".prothesis/runs/journal.jsonl") {
		check(name, p.read(strings.TrimPrefix(name, p.dir)))
	}
	return seen
}

func TestTheFirstEvidenceConformsToTheSchemas(t *testing.T) {
	t.Parallel()
	p := golden(t)
	p.thesis(0, "prune", "--keep", "0")
	p.thesis(0, "restore", goldenPass)
	assert.Equal(t, map[string]int{
		"events": 2, "history": 2, "journal": 1, "lock": 3, "logtimes": 2, "manifest": 2, "oracle-finding": 10, "result": 2, "run": 2, "verdict": 2, "world": 2,
	}, p.conformsToTheSchemas())
	assert.NoError(t, validator(t, "error")(p.thesis(5, "run", "--json", "--profile", "none").stdout.String()))

	p = p.withOracle(`grep '"oracle":"no-crash"' >>` + p.path("request.json") + `; echo '{}'`)
	p.thesis(2, "runs", "verify", "--rejudge", goldenPass)
	assert.NoError(t, validator(t, "oracle-request")(p.read("request.json")))
}

func TestTheSchemasRejectAWrongDocument(t *testing.T) {
	t.Parallel()
	bundle := &project{t: t, dir: filepath.Join(testenv.Root(), "testdata", "golden", goldenPass)}
	for _, c := range []struct{ kind, file, old, wrong string }{
		{"verdict", "verdict.json", `"exit_code":0`, `"exit_code":1`},
		{"verdict", "verdict.json", `"PASS"`, `"OK"`},
		{"verdict", "verdict.json", `"exit_code":0,`, ``},
		{"verdict", "verdict.json", `verdict/1`, `verdict/2`},
		{"verdict", "verdict.json", `{`, `{"undescribed":1,`},
		{"manifest", "MANIFEST.json", `"sha256":"`, `"sha256":"0`},
		{"run", "run.json", `"started":"`, `"started":"on `},
		{"result", "world-0001/result.json", `"met":true`, `"met":"true"`},
		{"world", "world-0001/world.thesis", `"port":8080`, `"port":80.5`},
	} {
		valid, doc := validator(t, c.kind), bundle.read(c.file)
		require.NoError(t, valid(doc))
		assert.Error(t, valid(strings.Replace(doc, c.old, c.wrong, 1)), c)
	}
}
