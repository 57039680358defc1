package embedded

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

// twoPorts answers on port 8080, and does with port 9090 what $SECOND says. A driver's run makes ten calls,
// and one run follows the recovery.
const twoPorts = `#!/usr/bin/python3
import itertools, os, socket
how = os.environ.get("SECOND")
if how != "drop":
    second = socket.create_server(("127.0.0.1" if how == "loopback" else "", 9090))
first = socket.create_server(("", 8080))
for calls in itertools.count(1):
    first.accept()[0].close()
    if how == "close" and calls == 10:
        second.close()
`

func TestAVersionMustKeepItsPortsWhereNoDriverWouldMissThem(t *testing.T) {
	t.Parallel()
	const declared = "expose: [8080, 9090]"
	for how, c := range map[string]struct {
		keys, says string
		exit       int
	}{
		"keep":     {declared, "PASS", 0},
		"loopback": {declared, "app listens on port 9090 only on loopback", 1},
		"close":    {declared, "world.not_recovered: at the end of the load, app does not listen again on port 9090", 2},
		"drop":     {"", "after the last heal, app does not listen again on port 9090", 2},
	} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			testenv.NeedWorlds(t)
			testenv.NeedProgram(t, "/usr/bin/python3")
			p := harness.NewProject(t)
			require.NoError(t, os.WriteFile(p.Path("app"), []byte(twoPorts), 0o755))
			p.Write("compose.yaml", fmt.Sprintf(
				"services:\n  app:\n    x-thesis: {program: ./app, versions: {next: {environment: [SECOND=%s]}}}\n    %s\n", how, c.keys))
			p.Write("thesis.yaml", `version: 1
workload: {type: commands, drivers: [{run: [bash, -c, 'for i in {1..10}; do (: >/dev/tcp/app/8080); sleep 0.1; done']}]}
require: {recovery: 5s}
timeouts: {window: 5s}
profiles: {default: {worlds: 1, duration: 500ms, faults: ["proc.upgrade(app, to=next, grace=100ms)@200ms..400ms"]}}
`)
			p.Lock()
			assert.Contains(t, p.Thesis(c.exit, "run", "--backend", "embedded").Out.String(), c.says)
		})
	}
}
