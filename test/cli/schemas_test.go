package cli

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

func TestTheFirstEvidenceConformsToTheSchemas(t *testing.T) {
	t.Parallel()
	p := harness.Golden(t)
	p.Thesis(0, "prune", "--keep", "0")
	p.Thesis(0, "restore", harness.GoldenPass)
	assert.Equal(t, map[string]int{
		"events": 2, "history": 2, "journal": 1, "lock": 3, "logtimes": 2, "manifest": 2, "oracle-finding": 10,
		"result": 2, "run": 2, "verdict": 2, "world": 2,
	}, p.ConformsToTheSchemas())
	assert.NoError(t, harness.Validator(t, "error")(p.Thesis(5, "run", "--json", "--profile", "none").Out.String()))

	p = p.WithOracle(`grep '"oracle":"no-crash"' >>` + p.Path("request.json") + `; echo '{}'`)
	p.Thesis(2, "runs", "verify", "--rejudge", harness.GoldenPass)
	assert.NoError(t, harness.Validator(t, "oracle-request")(p.Read("request.json")))
}

func TestTheSchemasRejectAWrongDocument(t *testing.T) {
	t.Parallel()
	bundle := &harness.Project{T: t, Dir: filepath.Join(testenv.Root(), "testdata", "golden", harness.GoldenPass)}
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
		valid, doc := harness.Validator(t, c.kind), bundle.Read(c.file)
		require.NoError(t, valid(doc))
		assert.Error(t, valid(strings.Replace(doc, c.old, c.wrong, 1)), c)
	}
}
