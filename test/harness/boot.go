package harness

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// CopyOf returns a copy of a folder of the checkout, which any user can read.
func CopyOf(t *testing.T, folder string) *Project {
	t.Helper()
	p := NewProject(t)
	require.NoError(t, os.CopyFS(p.Dir, os.DirFS(filepath.Join(testenv.Root(), folder))))
	require.NoError(t, os.Chmod(p.Dir, 0o755))
	return p
}

// Postgres returns a locked project in which PostgreSQL starts as in its official image, and a job then migrates it.
func Postgres(t *testing.T, backend string) *Project {
	t.Helper()
	bin := testenv.NeedPostgres(t)
	testenv.NeedProgram(t, "gosu")
	p := CopyOf(t, "testdata/postgres").With("POSTGRES=" + bin)
	if backend == "docker" {
		p = p.OnDocker()
		p = p.With("IMAGE=" + p.packPostgres(bin))
	} else if testenv.NeedWorlds(t); os.Geteuid() != 0 {
		// An ordinary user's service has one id, which it cannot change.
		p = p.With("DB_USER=postgres")
	}
	p.Lock()
	return p
}

// PostgresFiles lists the files and folders that an image needs of the PostgreSQL whose programs are in bin.
func PostgresFiles(bin string) []string {
	home := filepath.Dir(bin)
	kept := []string{
		home + "/lib/plpgsql.so", home + "/lib/dict_snowball.so", "/usr/share/postgresql/" + filepath.Base(home),
	}
	for _, program := range []string{"postgres", "initdb", "pg_ctl", "psql", "pg_isready"} {
		kept = append(kept, filepath.Join(bin, program))
	}
	return kept
}

func (p *Project) packPostgres(bin string) (image string) {
	image = filepath.Base(p.Dir) + ".invalid/postgres"
	dockertest.PackWith(p.T, dockertest.Connect(p.T, testenv.NeedDocker(p.T)), image, PostgresFiles(bin),
		"sh", "bash", "gosu", "id", "mkdir", "chown", "sleep", "locale")
	return image
}

// FirstEvents returns those of a run's first world.
func (p *Project) FirstEvents(v schema.RunVerdict) []oracle.Event {
	p.T.Helper()
	file, err := p.Bundle(v.Run).Open("world-0001/events.jsonl")
	require.NoError(p.T, err)
	defer file.Close()
	events, err := oracle.ReadLines[oracle.Event](file)
	require.NoError(p.T, err)
	return events
}

// RequirePostgresMigrates boots a project of Postgres once. The migration fails unless it waits for the real server.
func RequirePostgresMigrates(t *testing.T, backend string) {
	t.Helper()
	p := Postgres(t, backend)
	log, err := p.Bundle(p.Run(0, "--backend", backend).Run).ReadFile("world-0001/logs/migrate.log")
	require.NoError(t, err)
	require.Equal(t, "ALTER TABLE\n", string(log))
}
