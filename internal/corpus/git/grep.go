package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Grep gives a file for each text that matches pattern in the repository that holds dir, if one does. It searches
// the tracked files but except, both as they are and as they are staged. A file that cannot be read is an error.
func Grep(ctx context.Context, dir, pattern, except string) (map[string]string, error) {
	files := map[string]string{}
	if !inRepository(dir) {
		return files, nil
	}
	for _, where := range []string{"--cached", "--no-cached"} {
		// The user's GIT_DIR and safe.directory say which repository this is, and whether it may be read.
		out, said, err := runWith(ctx, os.Environ(), dir, "grep", where, "--recurse-submodules",
			"--text", "--null", "--only-matching", "--no-line-number", "--no-column", "--no-color", "-H",
			"--extended-regexp", pattern, "--", ":/", ":(exclude)"+except)
		exit, exited := errors.AsType[*exec.ExitError](err)
		switch noMatch := exited && exit.ExitCode() == 1; {
		case err != nil && !noMatch:
			return nil, err
		case strings.Contains(said, "error:"): // git reports a file that it could not read, and carries on.
			return nil, fmt.Errorf("git grep: %s", said)
		}
		for line := range strings.Lines(out) {
			if file, match, ok := strings.Cut(line, "\x00"); ok {
				files[strings.TrimSpace(match)] = file
			}
		}
	}
	return files, nil
}

// inRepository does not ask git, so that a repository which git cannot open is not taken for none.
func inRepository(dir string) bool {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); !errors.Is(err, fs.ErrNotExist) {
			return true
		}
		if dir == filepath.Dir(dir) {
			return os.Getenv("GIT_DIR") != ""
		}
	}
}
