// Package git checks old commits out beside a repository, and never touches its
// own checkout. It runs git with fixed arguments, no shell, no hooks and a fixed
// environment.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/pkg/schema"
)

const timeout = 10 * time.Minute

// Repo is the repository that holds a folder.
type Repo struct {
	top string
	// prefix is that folder, relative to the top.
	prefix string
}

func run(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append([]string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0",
	}
	if err := child.Run(cmd); err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, bytes.TrimSpace(stderr.Bytes()))
	}
	return strings.TrimSuffix(stdout.String(), "\n"), nil
}

// Open finds the repository that holds dir.
func Open(ctx context.Context, dir string) (r Repo, err error) {
	if r.top, err = run(ctx, dir, "rev-parse", "--show-toplevel"); err == nil {
		r.prefix, err = run(ctx, dir, "rev-parse", "--show-prefix")
	}
	if errors.Is(err, exec.ErrNotFound) {
		return r, schema.HostUnfit.Reason("git is not on PATH").Try("install git")
	} else if err != nil {
		return r, schema.ConfigInvalid.Reason("%v", err).Try("run this in a project that is inside a git repository")
	}
	return r, nil
}

func (r Repo) resolve(ctx context.Context, revision string) (string, error) {
	if revision == "" || strings.HasPrefix(revision, "-") {
		return "", schema.ConfigInvalid.Reason("%q is not a revision: one may not be empty or start with -", revision)
	}
	commit, err := run(ctx, r.top, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil || strings.ContainsAny(commit, "^\n") {
		return "", schema.ConfigInvalid.Reason("%q names no commit of this repository", revision)
	}
	return commit, nil
}

// Line lists the commits from one revision to a later one, both included, along first parents.
func (r Repo) Line(ctx context.Context, from, to string) ([]string, error) {
	first, err := r.resolve(ctx, from)
	if err != nil {
		return nil, err
	}
	last, err := r.resolve(ctx, to)
	if err != nil {
		return nil, err
	}
	if _, err := run(ctx, r.top, "merge-base", "--is-ancestor", first, last); err != nil || first == last {
		return nil, schema.ConfigInvalid.Reason("%s does not come before %s", from, to)
	}
	between, err := run(ctx, r.top, "rev-list", "--first-parent", "--reverse", first+".."+last, "--")
	return append([]string{first}, strings.Fields(between)...), err
}

// Subject returns the first line of a commit's message.
func (r Repo) Subject(ctx context.Context, commit string) (string, error) {
	return run(ctx, r.top, "log", "-1", "--no-show-signature", "--format=%s", commit, "--")
}

// Size returns the bytes of a commit's files.
func (r Repo) Size(ctx context.Context, commit string) (total int64, err error) {
	listing, err := run(ctx, r.top, "ls-tree", "-r", "--long", commit)
	for line := range strings.Lines(listing) {
		size, _ := strconv.ParseInt(strings.Fields(line)[3], 10, 64)
		total += size
	}
	return total, err
}

// With calls use on a checkout of a commit, with the folder in it that Open was
// given, and then removes the checkout, even if ctx has ended.
func (r Repo) With(ctx context.Context, commit string, use func(dir string) error) error {
	tree, err := os.MkdirTemp("", "thesis-bisect-")
	if err == nil {
		tree, err = filepath.EvalSymlinks(tree)
	}
	if err != nil {
		return err
	}
	// A checkout that is cut short could not be removed without force.
	steady := context.WithoutCancel(ctx)
	if _, err := run(steady, r.top, "worktree", "add", "--quiet", "--detach", "--", tree, commit); err != nil {
		_ = os.Remove(tree)
		return err
	}
	used := use(filepath.Join(tree, r.prefix))
	if err := r.remove(steady, tree); err != nil {
		return schema.HostError.Reason("the worktree %s is left: %v", tree, err).Try("look at it, then run: git worktree remove %s", tree)
	}
	return used
}

// remove undoes what a build did to a worktree, and lets git refuse if anything else is there.
func (r Repo) remove(ctx context.Context, tree string) error {
	// If its link to the repository were gone, git would look in the folders above it.
	if top, err := run(ctx, tree, "rev-parse", "--show-toplevel"); err != nil || top != tree {
		return errors.New("it is not the worktree that it was")
	}
	for _, args := range [][]string{{"reset", "--quiet", "--hard"}, {"clean", "--quiet", "-fdx"}} {
		if _, err := run(ctx, tree, args...); err != nil {
			return err
		}
	}
	if _, err := run(ctx, r.top, "worktree", "remove", "--", tree); err != nil {
		return err
	}
	listed, err := run(ctx, r.top, "worktree", "list", "--porcelain")
	if _, gone := os.Lstat(tree); !errors.Is(gone, fs.ErrNotExist) || slices.Contains(strings.Split(listed, "\n"), "worktree "+tree) {
		return errors.New("it is still there after git removed it")
	}
	return err
}
