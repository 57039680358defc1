package embedded

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

const counterStack = `services:
  web:
    x-thesis: {program: /usr/bin/python3}
    entrypoint: [python3, /app.py]
    volumes: [./app.py:/app.py:ro]
    environment: {CACHE: cache}
    ports: ["8080:8000"]
  cache:
    x-thesis: {program: redis-server}
    entrypoint: [redis-server, --protected-mode, "no", --save, ""]
    ports: ["6379:6379"]
`

// counterApp answers 503 while its cache is down.
const counterApp = `import os, socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status = 404
        if self.path == "/hits":
            try:
                with socket.create_connection((os.environ["CACHE"], 6379), 2) as cache:
                    cache.sendall(b"INCR hits\r\n")
                    status = 200 if cache.recv(64) else 503
            except OSError:
                status = 503
        self.send_response(status)
        self.end_headers()

ThreadingHTTPServer(("", 8000), Handler).serve_forever()
`

func TestInitProposesATestOfAnApplication(t *testing.T) {
	t.Parallel()
	testenv.NeedWorlds(t)
	for _, program := range []string{"/usr/bin/python3", "redis-server", "curl"} {
		testenv.NeedProgram(t, program)
	}
	p := harness.NewProject(t)
	p.Write("compose.yaml", counterStack)
	p.Write("app.py", counterApp)
	p.Thesis(0, "init")
	require.Contains(t, p.Read("thesis.yaml"), "\nnodes: [web]\n")
	require.Contains(t, p.Read("thesis.yaml"), "- proc.kill(cache, outage=true)@")
	p.Lock()
	// One world of three cannot PASS, and nothing else may stand in its way.
	require.Equal(t, []schema.Code{schema.RunNarrowed},
		harness.Codes(p.Run(2, "--backend", "embedded", "--worlds", "1")))

	// A door that answers nothing but 404 is not tested.
	p.Edit("app.py", `"/hits"`, `"/moved"`)
	require.Contains(t, harness.Codes(p.Run(2, "--backend", "embedded", "--profile", "smoke")), schema.SetupFailed)
}
