package compose

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestANoteIsGivenOnceAndOnlyWhereItHolds(t *testing.T) {
	r, at := newReader(Options{}), spot{file: "compose.yaml", line: 3}
	r.note(at, "for %s", "all")
	r.note(at, "for %s", "all")
	r.noteOn(system.Images, at, "two\nlines")
	require.Equal(t, []string{"compose.yaml:3: for all"}, r.sys.NotesOn(onEmbedded))
	require.Len(t, r.sys.NotesOn(onDocker), 2)
	require.NotContains(t, r.sys.NotesOn(onDocker)[1], "\n")
	require.Empty(t, r.sys.Essence().Notes)
}
