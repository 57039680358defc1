package embedded

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// jobServer accepts a job at once, and does it a second later unless its worker is to die first. The
// markers overtake the jobs.
const jobServer = `
import json, os, threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
done, accepted = {}, []
class Jobs(BaseHTTPRequestHandler):
    def answer(self, body):
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())
    def do_GET(self):
        self.answer(json.dumps(done.get(self.path, [])))
    def do_POST(self):
        element, into = int(self.rfile.read(int(self.headers["Content-Length"]))), done.setdefault(self.path, [])
        if self.path != "/probe":
            accepted.append(element)
        if len(accepted) <= int(os.environ["JOBS"]):
            threading.Timer(0 if self.path == "/probe" else 1, into.append, [element]).start()
        self.answer("")
ThreadingHTTPServer(("", 3000), Jobs).serve_forever()
`

func jobQueue(t *testing.T) *harness.Project {
	t.Helper()
	testenv.NeedWorlds(t)
	testenv.NeedProgram(t, "python3")
	p := harness.NewProject(t).With("PATH=/usr/bin:" + os.Getenv("PATH"))
	p.Write("jobs.py", jobServer)
	p.Write("compose.yaml", `services:
  api:
    image: python:3
    x-thesis: {program: python3}
    entrypoint: [python3, /jobs.py]
    environment: {JOBS: "${JOBS:-100000}"}
    volumes: [./jobs.py:/jobs.py:ro]
`)
	p.Write("thesis.yaml", `version: 1
nodes: [api]
client: {type: http, port: 3000, add: {path: /$key, body: $value}, read: {path: /$key}}
workload: {type: set, clients: 2, rate: 100, timeout: 5s}
timeouts: {recover: 5m}
profiles:
  default: {worlds: 1, duration: 500ms, faults: []}
  dead: {worlds: 1, duration: 500ms, faults: [], env: {JOBS: "0"}, workload: {within: 500ms}}
`)
	p.Lock()
	return p
}

func TestAJobQueueIsAwaited(t *testing.T) {
	t.Parallel()
	notes := jobQueue(t).Run(0).Worlds[0].Notes
	assert.True(t, slices.ContainsFunc(notes, func(n schema.Note) bool { return n.Kind == "waited" }), notes)
}

func TestADeadWorkerBreaksThePromise(t *testing.T) {
	t.Parallel()
	violations := jobQueue(t).Run(1, "--profile", "dead").Worlds[0].Violations
	require.Len(t, violations, 1)
	assert.Equal(t, "lost-add", violations[0].Class)
	assert.Contains(t, violations[0].Message, "the 500ms that workload.within allows")
}
