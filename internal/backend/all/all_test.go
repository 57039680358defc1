package all

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

// A system's needs do not say which service has them, so a backend must run all services in the same way.
func TestEachBackendRunsEitherProgramsOrImages(t *testing.T) {
	for _, b := range Backends {
		way := b.Provides & (system.Programs | system.Images)
		assert.Contains(t, []system.Features{system.Programs, system.Images}, way, b.Name)
	}
}

func TestLookup(t *testing.T) {
	for _, name := range Names() {
		b, err := Lookup(name)
		require.NoError(t, err)
		assert.Equal(t, name, b.Name)
	}
	_, err := Lookup("dokcer")
	assert.ErrorContains(t, err, `unknown backend "dokcer" (did you mean "docker"?)`)
}
