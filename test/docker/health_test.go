package docker

import (
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestAMigrationWaitsForTheRealPostgres(t *testing.T) {
	t.Parallel()
	harness.RequirePostgresMigrates(t, "docker")
}
