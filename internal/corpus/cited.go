package corpus

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// A citation is an id, or one shortened to no fewer than four of its digits.
const (
	citationPattern  = `r_[0-9]{4}_[0-9]{2}_[0-9]{2}_[0-9a-f]{4,12}`
	shortestCitation = len("r_2026_12_25_3fa9")
)

// wanted holds the runs that people have asked to keep.
type wanted struct {
	pins map[string]string
	// cited gives a file for each citation.
	cited map[string]string
}

func (c *Corpus) wanted(ctx context.Context) (w wanted, err error) {
	if w.pins, err = c.Pins(); err != nil {
		return w, err
	}
	w.cited, err = c.citations(ctx)
	return w, err
}

// guard says why a run is wanted, or nothing.
func (w wanted) guard(id string) (Guard, string) {
	if note, ok := w.pins[id]; ok {
		return Pinned, note
	}
	for n := len(id); n >= shortestCitation; n-- {
		if file, ok := w.cited[id[:n]]; ok {
			return Cited, file
		}
	}
	return "", ""
}

// citations searches each file that git tracks in the project's repository, both
// as it is and as it is staged. If there is a repository and it cannot be
// searched, that is an error: any run might be cited.
func (c *Corpus) citations(ctx context.Context) (map[string]string, error) {
	cited := map[string]string{}
	if !inRepository(c.project) {
		return cited, nil
	}
	for _, where := range []string{"--cached", "--no-cached"} {
		git := exec.CommandContext(ctx, "git", "-C", c.project, "grep", where, "--recurse-submodules",
			"--text", "--null", "--only-matching", "--no-line-number", "--no-column", "--no-color", "-H",
			"--extended-regexp", citationPattern, "--", ":/", ":(exclude)"+PinsFile)
		var stderr bytes.Buffer
		git.Stderr = &stderr
		out, err := git.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
			err = nil // Nothing matched.
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		// git reports a file that it could not read, and carries on.
		if said := strings.TrimSpace(stderr.String()); err != nil || strings.Contains(said, "error:") {
			if said == "" {
				said = err.Error()
			}
			return nil, schema.HostError.Reason("cannot tell which runs are cited in tracked files: git grep: %s", said).
				Try("make `git grep` work in this project; until then no run is removed")
		}
		for line := range strings.Lines(string(out)) {
			if file, id, ok := strings.Cut(line, "\x00"); ok {
				cited[strings.TrimSpace(id)] = file
			}
		}
	}
	return cited, nil
}

func inRepository(dir string) bool {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; !exists(filepath.Join(dir, ".git")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return os.Getenv("GIT_DIR") != ""
		}
	}
	return true
}
