package scaffold

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/thesis/thesis/internal/agent/scenario"
	"github.com/thesis/thesis/internal/script"
	"github.com/thesis/thesis/pkg/schema"
)

// TypesFile tells editors what a scenario can call.
const TypesFile = "thesis.d.ts"

// WriteTypes writes TypesFile into dir, unless in a dry run. It replaces only a file that begins as its own does, so
// that an upgrade can refresh it.
func WriteTypes(dir string, dryRun bool) error {
	path := filepath.Join(dir, TypesFile)
	info, err := os.Lstat(path)
	if !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.Mode().IsRegular() || !isOurTypes(path)) {
		return schema.ConfigInvalid.Reason("%s is already there, and init did not write it", path).Try("move it away")
	}
	if dryRun {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(scenario.Declarations), 0o644))
}

func isOurTypes(path string) bool {
	raw, _ := os.ReadFile(path)
	text, _ := script.Text(raw)
	firstLine, _, _ := strings.Cut(scenario.Declarations, "\n")
	return strings.HasPrefix(text, firstLine)
}
