// Package git searches a repository and checks old commits out beside it, and never
// touches its own checkout. It runs git with fixed arguments, no shell and no hooks.
package git

import (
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

const (
	timeout = 10 * time.Minute
	// gitlink is the mode of a submodule.
	gitlink = "160000"
)

// Repo is the repository that holds a folder.
type Repo struct {
	top string
	// prefix is that folder, relative to the top.
	prefix string
}

// isolated is an environment without the user's settings, which could point git at the user's own checkout.
func isolated() []string {
	return []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
}

func run(ctx context.Context, dir string, args ...string) (string, error) {
	out, _, err := runWith(ctx, isolated(), dir, args...)
	if err != nil {
		return "", err
	}
	return strings.TrimSuffix(out, "\n"), nil
}

// runWith runs git in English, with no prompt, hook or file monitor. It returns stdout and stderr.
func runWith(ctx context.Context, env []string, dir string, args ...string) (out, said string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var stdout, stderr strings.Builder
	settings := []string{"-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false"}
	cmd := exec.CommandContext(ctx, "git", append(settings, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = append(env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0")
	err = child.Run(cmd)
	if said = strings.TrimSpace(stderr.String()); err != nil {
		err = fmt.Errorf("git %s: %w: %s", args[0], err, said)
	}
	return stdout.String(), said, err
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

// Line lists the commits from one revision to a later one, both included. Each is a
// child of the one before, which is its first parent wherever that leads to from.
func (r Repo) Line(ctx context.Context, from, to string) ([]string, error) {
	first, err := r.resolve(ctx, from)
	if err != nil {
		return nil, err
	}
	last, err := r.resolve(ctx, to)
	if err != nil {
		return nil, err
	}
	descendants, err := run(ctx, r.top, "rev-list", "--ancestry-path", "--parents", first+".."+last, "--")
	if err != nil {
		return nil, err
	}
	parents := map[string][]string{}
	for row := range strings.Lines(descendants) {
		commits := strings.Fields(row)
		parents[commits[0]] = commits[1:]
	}
	if parents[last] == nil {
		return nil, schema.ConfigInvalid.Reason("%s does not come before %s", from, to).
			Try("give a good commit that the bad one descends from, such as their git merge-base")
	}
	onTheWay := func(commit string) bool { return commit == first || parents[commit] != nil }
	line := []string{last}
	for at := last; at != first; line = append(line, at) {
		at = parents[at][slices.IndexFunc(parents[at], onTheWay)]
	}
	slices.Reverse(line)
	return line, nil
}

// Branch is a parent of a merge, and the commit at which it left another parent's history.
type Branch struct {
	Fork string `json:"fork"`
	Tip  string `json:"tip"`
}

// Merged lists the branches that a commit joined to one of its parents.
func (r Repo) Merged(ctx context.Context, commit, parent string) (branches []Branch) {
	parents, _ := run(ctx, r.top, "rev-parse", commit+"^@")
	for tip := range strings.FieldsSeq(parents) {
		if fork, err := run(ctx, r.top, "merge-base", parent, tip); err == nil && fork != tip {
			branches = append(branches, Branch{fork, tip})
		}
	}
	return branches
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
		return schema.HostError.Reason("the worktree %s is left: %v", tree, err).
			Try("look at it, then run: git worktree remove %s", tree)
	}
	return used
}

// remove undoes what a build did to a worktree, and lets git refuse if anything else is there.
func (r Repo) remove(ctx context.Context, tree string) error {
	// If its link to the repository were gone, git would look in the folders above it.
	if top, err := run(ctx, tree, "rev-parse", "--show-toplevel"); err != nil || top != tree {
		return errors.New("it is not the worktree that it was")
	}
	for _, args := range [][]string{{"reset", "--quiet", "--hard"}, {"clean", "--quiet", "-ffdx"}} {
		if _, err := run(ctx, tree, args...); err != nil {
			return err
		}
	}
	if err := emptySubmodules(ctx, tree); err != nil {
		return err
	}
	if _, err := run(ctx, r.top, "worktree", "remove", "--", tree); err != nil {
		return err
	}
	listed, err := run(ctx, r.top, "worktree", "list", "--porcelain")
	_, gone := os.Lstat(tree)
	if !errors.Is(gone, fs.ErrNotExist) || slices.Contains(strings.Split(listed, "\n"), "worktree "+tree) {
		return errors.New("it is still there after git removed it")
	}
	return err
}

// emptySubmodules removes those that a build checked out, with which git keeps a
// worktree. "git submodule deinit" would edit the configuration that all checkouts share.
func emptySubmodules(ctx context.Context, tree string) error {
	staged, err := run(ctx, tree, "ls-files", "--stage", "-z")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer root.Close()
	for entry := range strings.SplitSeq(staged, "\x00") {
		if mode, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(mode, gitlink) {
			if err := errors.Join(root.RemoveAll(path), root.Mkdir(path, 0o755)); err != nil {
				return err
			}
		}
	}
	// Their repositories are the worktree's own, kept in its folder under .git/worktrees.
	own, err := run(ctx, tree, "rev-parse", "--absolute-git-dir")
	if err != nil || filepath.Base(filepath.Dir(own)) != "worktrees" {
		return err
	}
	return os.RemoveAll(filepath.Join(own, "modules"))
}
