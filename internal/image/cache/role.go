package cache

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/idmap"
)

const roleName = "thesis-image-files"

// Role writes and removes files whose owners are in the user's range of ids.
var Role = child.Role{Name: roleName, Main: func() {
	var j job
	err := gob.NewDecoder(os.Stdin).Decode(&j)
	if err == nil {
		err = j.do()
	}
	var answer failure
	if err != nil {
		answer.Text = err.Error()
		answer.Errno, _ = errors.AsType[syscall.Errno](err)
	}
	_ = gob.NewEncoder(os.Stdout).Encode(answer) // Without it, the parent reports a failure.
}}

// job has one of its fields set.
type job struct {
	Write  *plan
	Remove string
}

// failure is an error that has crossed from the child.
type failure struct {
	Text  string
	Errno syscall.Errno
}

func (f failure) Error() string { return f.Text }
func (f failure) Unwrap() error { return f.Errno }

func (j job) do() error {
	if j.Write != nil {
		return j.Write.write()
	}
	return removeAll(j.Remove)
}

// run does a job as the root of the cache's ids.
func (c *Cache) run(ctx context.Context, j job) error {
	if c.ids.Kind != idmap.Range {
		return j.do()
	}
	var question, answer, complaint bytes.Buffer
	if err := gob.NewEncoder(&question).Encode(j); err != nil {
		return err
	}
	cmd := child.Self(ctx, roleName)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &question, &answer, &complaint
	wait, err := c.ids.Start(cmd)
	if err == nil {
		err = wait()
	}
	var f failure
	if err == nil {
		err = gob.NewDecoder(&answer).Decode(&f)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return failure{Text: fmt.Sprintf("running as the root of your ids: %v %.400s", err, &complaint)}
	case f.Text != "":
		return f
	}
	return nil
}

// remove deletes a tree, whoever owns its files.
func (c *Cache) remove(path string) error {
	err := removeAll(path)
	if errors.Is(err, fs.ErrPermission) && c.ids.Kind == idmap.Range {
		return c.run(context.Background(), job{Remove: path})
	}
	return err
}

// removeAll is os.RemoveAll that also gets past the caller's own read-only folders.
func removeAll(path string) error {
	if err := os.RemoveAll(path); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	if root, err := os.OpenRoot(path); err == nil {
		makeWritable(root)
	}
	return os.RemoveAll(path)
}

// makeWritable does what it can, and closes its folder: the removal reports what is left.
func makeWritable(folder *os.Root) {
	defer folder.Close()
	entries, _ := fs.ReadDir(folder.FS(), ".")
	for _, entry := range entries {
		if entry.IsDir() && folder.Chmod(entry.Name(), 0o700) == nil {
			if inner, err := folder.OpenRoot(entry.Name()); err == nil {
				makeWritable(inner)
			}
		}
	}
}
