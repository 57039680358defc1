package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/thesis/thesis/internal/agent/scenario"
	"github.com/thesis/thesis/internal/script"
	"github.com/thesis/thesis/pkg/schema"
)

const typesFile = "thesis.d.ts"

// initTypes replaces only a file that begins as its own does, so that an upgrade can refresh it.
func (a *app) initTypes(dryRun bool) error {
	path := filepath.Join(a.dir, typesFile)
	if info, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) && (err != nil || !info.Mode().IsRegular() || !isOurTypes(path)) {
		return schema.ConfigInvalid.Reason("%s is already there, and init did not write it", path).Try("move it away")
	}
	verb := "would write"
	if !dryRun {
		verb = "wrote"
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(scenario.Declarations), 0o644)); err != nil {
			return schema.ReasonOf(err, schema.HostError)
		}
	}
	return a.print(map[string]any{"schema": "thesis.init/1", "dry_run": dryRun, "files": []string{typesFile}}, func(w io.Writer) {
		fmt.Fprintf(w, "%s %s\nbegin a scenario with:\n  // @ts-check\n  /// <reference path=%q />\n", verb, path, typesFile)
	})
}

func isOurTypes(path string) bool {
	raw, _ := os.ReadFile(path)
	text, _ := script.Text(raw)
	firstLine, _, _ := strings.Cut(scenario.Declarations, "\n")
	return strings.HasPrefix(text, firstLine)
}
