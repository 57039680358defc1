package judge

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestOnlyTheProjectsOraclesGetTheClientsLog(t *testing.T) {
	e := &evidence.Evidence{Dir: t.TempDir(), Events: []oracle.Event{{Type: oracle.EventStart, Service: "n1"}}}
	own, builtIn := schema.Oracle{Name: "mine", Command: []string{"./mine"}}, schema.Oracle{Name: "no-panic-log"}
	assert.Equal(t, e.Logs(), logsFor(e, own), "other clients have no log")

	path := e.LogPath("thesis-client")
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte("c0: panic: oh\n"), 0o644))
	assert.Equal(t, append(e.Logs(), oracle.Log{Service: "thesis-client", Path: path}), logsFor(e, own))
	assert.Equal(t, e.Logs(), logsFor(e, builtIn))

	quote := &oracle.Witness{Lines: []oracle.LogLine{{Service: "thesis-client", Line: 1, Text: "c0: panic"}}}
	_, err := confirmWitness(e, logsFor(e, own), quote, workload.Checks{})
	require.NoError(t, err)
	_, err = confirmWitness(e, logsFor(e, builtIn), quote, workload.Checks{})
	require.Error(t, err)

	e.Events = append(e.Events, oracle.Event{Type: oracle.EventStart, Service: "thesis-client"})
	assert.Equal(t, e.Logs(), logsFor(e, own), "a service of that name is listed once")
}
