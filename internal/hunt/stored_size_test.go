package hunt

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADeepWorldFileIsRefusedBeforeItIsDecoded(t *testing.T) {
	path := filepath.Join(t.TempDir(), "w.thesis")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("[", 2100)), 0o644))
	_, _, err := readFile(path)
	require.ErrorContains(t, err, "w.thesis: it has more than 2097152 values")
}
