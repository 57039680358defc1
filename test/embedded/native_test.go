package embedded

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

// nativeRows are workloads that a store's own client serves. Each runs on the servers of an
// example, with the project in testdata/native, and must find its bug, if it has one.
var nativeRows = []struct{ example, profile, bug string }{
	{"postgres", "serializable", ""},
	{"postgres", "read-committed", "bank/wrong-total"},
	{"redis-sentinel", "default", "lock/two-holders"},
	{"etcd", "default", ""},
}

func TestBanksAndLocksOnRealServers(t *testing.T) {
	t.Parallel()
	for _, row := range nativeRows {
		t.Run(row.example+"/"+row.profile, func(t *testing.T) {
			t.Parallel()
			testenv.NeedWorlds(t)
			if row.example == "postgres" {
				testenv.NeedPostgres(t)
			} else {
				testenv.NeedProgram(t, row.example)
			}
			p := harness.Example(t, row.example).With("PATH=/usr/bin:" + os.Getenv("PATH"))
			require.NoError(t, os.Remove(p.Path("thesis.yaml")))
			require.NoError(t, os.CopyFS(p.Dir, os.DirFS(filepath.Join("testdata", "native", row.example))))
			p.Lock()
			args := []string{"--backend", "embedded", "--profile", row.profile}
			if row.bug == "" {
				p.Run(0, args...)
			} else {
				require.Equal(t, row.bug, p.Run(1, args...).Worlds[0].Violations[0].String())
			}
		})
	}
}
