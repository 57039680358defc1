package all

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/client/http"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
)

// tableUnder returns the cells of the table in a section of docs/clients.md, by row and column.
func tableUnder(t *testing.T, heading string) map[string]map[string]string {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "clients.md"))
	require.NoError(t, err)
	_, section, found := strings.Cut(string(page), "\n## "+heading+"\n")
	require.True(t, found, heading)
	section, _, _ = strings.Cut(section, "\n## ")
	var columns []string
	table := map[string]map[string]string{}
	for line := range strings.Lines(strings.ReplaceAll(section, "`", "")) {
		if !strings.HasPrefix(line, "| ") {
			continue
		}
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		if columns == nil {
			columns = cells
			continue
		}
		require.Len(t, cells, len(columns), line)
		table[cells[0]] = map[string]string{}
		for i := 1; i < len(cells); i++ {
			table[cells[0]][columns[i]] = cells[i]
		}
	}
	return table
}

// equipped returns a client's options for a workload. Those of http have a request for each operation.
func equipped(t *testing.T, kind client.Type, w workload.Type) client.Options {
	options := kind.Defaults()
	if kind.Name == http.Type.Name {
		for _, op := range w.Operations {
			require.NoError(t, json.Unmarshal([]byte(`{"`+op.F+`": {"path": "/"}}`), options))
		}
	}
	return options
}

func TestTheManualSaysWhichClientServesWhichWorkload(t *testing.T) {
	table := tableUnder(t, "Which client serves which workload")
	require.Len(t, table, len(workloads.Types))
	for _, w := range workloads.Types {
		require.Len(t, table[w.Name], len(Types), w.Name)
		for _, kind := range Types {
			refusal := client.CheckServes(equipped(t, kind, w), w.Operations)
			how := table[w.Name][kind.Name]
			assert.NotEmpty(t, how, "%s on %s", w.Name, kind.Name)
			assert.Equal(t, how == "No", refusal != nil, "%s on %s: %v", w.Name, kind.Name, refusal)
			assert.True(t, kind.Native || refusal == nil, "%s must serve every workload: %v", kind.Name, refusal)
		}
	}
}
