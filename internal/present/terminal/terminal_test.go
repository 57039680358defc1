package terminal

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/schema"
)

func TestASuggestedCommandFindsItsRunFromHere(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	for project, want := range map[string]string{".": "", "store": " -C store", "Ann's store": ` -C 'Ann'\''s store'`} {
		assert.Equal(t, want, DirFlag(filepath.Join(here, project, ".prothesis", "runs", "r_1")))
	}
	assert.Empty(t, DirFlag(""), "the run could not be sealed")
}

func TestNoLineOfAReasonPosesAsOurOwn(t *testing.T) {
	var out strings.Builder
	Reason(&out, "", schema.OracleUnknown.Reason("mine says\n::error::no").Try("again"))
	assert.Equal(t, "oracle.unknown: mine says\n    | ::error::no\n  try: again\n", out.String())
}
