package all

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestABackendIsTheDefaultOnlyForWhatItProvides(t *testing.T) {
	for _, b := range Backends {
		assert.Zero(t, b.DefaultFor&^b.Provides, b.Name)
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
