package compose

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestASeedThatOnlyAnEngineMayRead(t *testing.T) {
	for _, closed := range []string{"d/sub", "d/sub/key"} {
		t.Run(filepath.Base(closed), func(t *testing.T) {
			dir := project(t, one+"    x-thesis: {program: x}\n    volumes: [./d:/data]\n-- d/sub/key --\n")
			require.NoError(t, os.Chmod(filepath.Join(dir, "../.."), 0o755))
			require.NoError(t, os.Chmod(filepath.Join(dir, closed), 0))
			defer func() { _ = os.Chmod(filepath.Join(dir, closed), 0o755) }()
			// Root reads anything, so this thread alone becomes nobody, and ends with the test.
			runtime.LockOSThread()
			_ = unix.Setfsuid(65534)
			defer func() { _ = unix.Setfsuid(os.Geteuid()) }()

			sys, err := Load(t.Context(), Options{Dir: dir})
			require.NoError(t, err)
			require.NoError(t, sys.Unmet(onDocker))
			require.ErrorContains(t, sys.Unmet(onEmbedded), "compose.yaml:5: service a: you may not read ./"+closed+",")
		})
	}
}
