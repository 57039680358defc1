package cli

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASuggestedCommandFindsItsRunFromHere(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	for project, want := range map[string]string{".": "", "store": " -C store", "Ann's store": ` -C 'Ann'\''s store'`} {
		assert.Equal(t, want, elsewhere(filepath.Join(here, project, ".prothesis", "runs", "r_1")))
	}
	assert.Empty(t, elsewhere(""), "the run could not be sealed")
}
