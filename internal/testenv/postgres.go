package testenv

import (
	"path/filepath"
	"testing"
)

// NeedPostgres returns the folder of PostgreSQL's server programs, which Debian keeps off PATH.
func NeedPostgres(t testing.TB) string {
	t.Helper()
	NeedTier(t, Live)
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	return filepath.Dir(NeedProgram(t, "initdb"))
}
