package scaffold

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const webService = `
		web: {image: shop, ports: ["8080:80"]}`

func TestDriver(t *testing.T) {
	bin := t.TempDir()
	for _, program := range []string{"pytest", "go", "npm", "make", "k6"} {
		require.NoError(t, os.WriteFile(filepath.Join(bin, program), nil, 0o755))
	}
	t.Setenv("PATH", bin)
	const calls = `get("http://localhost:8080/")`
	for _, row := range []struct {
		driver, written string
		files           []string
	}{
		{"pytest -q tests/e2e/", "", []string{"tests/e2e/test_a.py", calls, "tests/test_unit.py", ""}},
		{"pytest -q", "API_URL: http://localhost:8080", []string{"test_a.py", `os.environ["API_URL"]`}},
		{"go test ./e2e/...", "", []string{"go.mod", "", "e2e/a_test.go", calls}},
		{"npm test", "", []string{"package.json", `{"scripts": {"test": "node --test"}}`, "test/a.js", calls}},
		{"make smoke", "", []string{"Makefile", "test:\n\tdocker compose up\nsmoke:\n\tcurl localhost:8080\n"}},
		{"k6 run load.js", "", []string{"load.js", `import "k6/http"; thresholds; ` + calls}},
		{"requests", "it has no thresholds", []string{"load.js", `import "k6/http"; ` + calls}},
		{"requests", "its tests do not seem to call web", []string{"tests/test_unit.py", "assert 1"}},
	} {
		p := propose(t, webService, row.files...)
		require.Equal(t, row.driver, p.Driver)
		require.Contains(t, string(p.Files["thesis.yaml"])+strings.Join(p.Review, ""), row.written)
	}
	t.Setenv("PATH", "")
	p := propose(t, webService, "test_a.py", calls)
	require.Contains(t, p.Review, "`pytest -q` is not the driver, since pytest is not installed")
}

func TestNoVariableIsCopiedFromATestService(t *testing.T) {
	p := propose(t, webService+`
		tests: {image: shop, command: "check --token ${TOKEN}", depends_on: [web]}`, ".env", "TOKEN=hunter2")
	require.Equal(t, "requests", p.Driver)
	for _, text := range p.Files {
		require.NotContains(t, string(text), "hunter2")
	}
}

func TestRequestsTakeOnlyPathsThatRead(t *testing.T) {
	p := propose(t, `
		web:
		  image: shop
		  ports: ["8080:80"]
		  volumes: ["./app.py:/app.py"]
		  healthcheck: {test: "curl localhost/up?key=secret"}`, "app.py", `
@app.get("/crash")
@app.route("/pay", methods=["POST"])
@app.get("/orders/<int:id>")
`)
	require.Contains(t, string(p.Files["thesis.yaml"]), "choose, http://localhost:8080, /, /up, /orders/1]")
}

func TestRequestsGoToEachServerThatPublishesAPort(t *testing.T) {
	p := propose(t, `
		api: {image: shop/api, ports: ["8000:5000"], depends_on: [db]}
		db: {image: postgres, ports: ["5432:5432"]}
		front: {image: shop/front, ports: ["3000:3000"], depends_on: [api]}`)
	require.Contains(t, string(p.Files["thesis.yaml"]), "choose, http://localhost:3000, /, http://localhost:8000, /]")
}

func TestTheDriverMustReachEachTargetUnlessOneIsAWorker(t *testing.T) {
	for needs, must := range map[string]bool{"db": true, "worker": false} {
		p := propose(t, `
		db: {image: postgres}
		web: {image: shop, ports: ["80:80"], depends_on: [`+needs+`]}
		worker: {image: shop, depends_on: [db]}`)
		require.Equal(t, must, strings.Contains(string(p.Files["thesis.yaml"]), "faulted_work: true"), needs)
	}
}
