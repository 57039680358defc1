package embedded

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

func TestAMigrationWaitsForTheRealPostgres(t *testing.T) {
	t.Parallel()
	harness.RequirePostgresMigrates(t, "embedded")
}

func TestAnEarlyPassCountsOnceTheServiceHasStarted(t *testing.T) {
	t.Parallel()
	// So long an interval leaves no other way for a pass to count, however slow the host.
	requireStarts(t, "1h", "late-open", "late-port", "late-background-program", "quick-init", "quick-worker-loop")
}

// requireStarts boots some services of testdata/starts, each with a job that asks it who answers. It returns how long
// each took to count as healthy.
func requireStarts(t *testing.T, interval string, names ...string) map[string]time.Duration {
	testenv.NeedWorlds(t)
	testenv.NeedProgram(t, "python3")
	p := harness.CopyOf(t, "testdata/starts").With("INTERVAL=" + interval)
	p.Write("all.yaml", p.Read("compose.yaml"))
	compose := "services:\n"
	for _, name := range names {
		ask := fmt.Sprintf("import socket; assert socket.create_connection(('%s', 80)).recv(9) == b'real'", name)
		if strings.Contains(name, "worker") {
			ask = "pass"
		}
		compose += fmt.Sprintf("  %s: {extends: {file: all.yaml, service: %[1]s}}\n"+
			"  for-%[1]s: {x-thesis: {program: python3, job: true}, entrypoint: [python3, -c, %q], "+
			"depends_on: {%[1]s: {condition: service_healthy}}}\n", name, ask)
	}
	p.Write("compose.yaml", compose)
	p.Lock()
	took := map[string]time.Duration{}
	for _, e := range p.FirstEvents(p.Run(0, "--backend", "embedded")) {
		require.NotEqual(t, schema.EventStartedEarly, e.Type, e.Message)
		if name, isJob := strings.CutPrefix(e.Service, "for-"); e.Type == oracle.EventStart && isJob {
			took[name] += time.Duration(e.Time)
		} else if e.Type == oracle.EventStart {
			took[name] -= time.Duration(e.Time)
		}
	}
	require.Len(t, took, len(names))
	return took
}
