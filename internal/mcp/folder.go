package mcp

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/corpus/diagnose"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/pkg/schema"
)

const runsDir = project.StateDir + "/runs"

// folder is the project's folder, which no name from the MCP client may leave.
type folder struct {
	dir  string // absolute, with no links
	root *os.Root
}

// openFolder insists on a project, or a client that starts its servers in the home folder would offer all of it.
func openFolder(dir string) (f folder, err error) {
	if _, err := project.Find(dir); err != nil {
		return f, err
	}
	if f.dir, err = filepath.Abs(dir); err == nil {
		f.dir, err = filepath.EvalSymlinks(f.dir)
	}
	if err == nil {
		f.root, err = os.OpenRoot(f.dir)
	}
	return f, err
}

// local returns a path relative to the project, if it does not spell a way out.
func (f folder) local(name string) (string, error) {
	name = strings.TrimPrefix(name, f.dir+string(filepath.Separator))
	if !filepath.IsLocal(name) {
		return "", fmt.Errorf("%q is not inside the project", name)
	}
	return name, nil
}

// stat follows only the links that stay inside.
func (f folder) stat(name string) (fs.FileInfo, error) {
	info, err := f.root.Stat(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%q cannot be reached inside the project: %w", name, errors.Unwrap(err))
	}
	return info, err
}

// file returns the relative path of a regular file in the project.
func (f folder) file(name string) (string, error) {
	name, err := f.local(name)
	if err != nil {
		return "", err
	}
	switch info, err := f.stat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("the project has no file %q", name)
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%q is not a regular file", name)
	}
	return name, nil
}

// inside refuses if any of some paths, which need not exist, is a link that leads out.
func (f folder) inside(names ...string) error {
	for _, name := range names {
		if _, err := f.stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// contained refuses a project in which something that commands open unasked leads outside.
func (f folder) contained() error {
	names := append(f.regressions(),
		"thesis.yaml", "thesis.yml", diagnose.File, lock.Path, lock.RegressionsDir, corpus.PinsFile, runsDir)
	runs, _ := fs.ReadDir(f.root.FS(), runsDir) // if it is there and cannot be read, the corpus will say so
	for _, entry := range runs {
		if entry.Type()&fs.ModeSymlink != 0 {
			names = append(names, runsDir+"/"+entry.Name())
		}
	}
	return f.inside(names...)
}

func (f folder) regressions() []string {
	names, _ := fs.Glob(f.root.FS(), lock.RegressionsDir+"/*.thesis") // fails only on a bad pattern
	return names
}

// reading runs do while nothing moves the sealed runs.
func (f folder) reading(ctx context.Context, do func(*corpus.Corpus) error) error {
	if err := f.contained(); err != nil {
		return err
	}
	c := corpus.Open(f.dir)
	release, err := c.Share(ctx, func(string) {})
	if err != nil {
		return err
	}
	defer release()
	return do(c)
}

// world is one world of a sealed run.
type world struct {
	bundle *corpus.Bundle
	schema.Outcome
}

func (w world) String() string { return w.bundle.ID + "/" + w.Name }

func (f folder) world(c *corpus.Corpus, name string) (w world, err error) {
	if name, err = f.local(name); err != nil {
		return w, err
	}
	if w.bundle, w.Outcome, err = c.World(name); err != nil {
		return w, err
	}
	dir, err := f.local(filepath.Join(w.bundle.Dir, w.Name))
	if err != nil {
		return w, err
	}
	return w, f.inside(dir, filepath.Join(dir, schema.LogsDir))
}

// storedWorld returns the argument by which replay or shrink will find a world, and no file outside.
func (f folder) storedWorld(ctx context.Context, name string) (found string, err error) {
	if strings.HasSuffix(name, ".thesis") && !strings.Contains(filepath.ToSlash(name), runsDir+"/") {
		return f.file(name)
	}
	err = f.reading(ctx, func(c *corpus.Corpus) error {
		w, err := f.world(c, name)
		if err == nil {
			found = w.String()
		}
		return err
	})
	return found, err
}
