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

// Role writes, measures and removes files whose owners are in the user's range of ids.
var Role = child.Role{Name: roleName, Main: func() {
	var j job
	var a answer
	err := gob.NewDecoder(os.Stdin).Decode(&j)
	if err == nil {
		a.Bytes, err = j.do()
	}
	if err != nil {
		a.Failure = &failure{Text: err.Error()}
		a.Failure.Errno, _ = errors.AsType[syscall.Errno](err)
	}
	_ = gob.NewEncoder(os.Stdout).Encode(a) // Without it, the parent reports a failure.
}}

// job has one of its fields set.
type job struct {
	Write           *plan
	Measure, Remove string
}

type answer struct {
	Bytes   int64
	Failure *failure
}

// failure is an error that has crossed from the child.
type failure struct {
	Text  string
	Errno syscall.Errno
}

func (f failure) Error() string { return f.Text }
func (f failure) Unwrap() error { return f.Errno }

func (j job) do() (measured int64, err error) {
	switch {
	case j.Write != nil:
		return 0, j.Write.write()
	case j.Measure != "":
		return diskUse(j.Measure), nil
	}
	return 0, removeAll(j.Remove)
}

// run does a job as the root of the cache's ids.
func (c *Cache) run(ctx context.Context, j job) (measured int64, err error) {
	if c.ids.Kind != idmap.Range {
		return j.do()
	}
	var in, out, complaint bytes.Buffer
	if err := gob.NewEncoder(&in).Encode(j); err != nil {
		return 0, err
	}
	cmd := child.Self(ctx, roleName)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &in, &out, &complaint
	wait, err := c.ids.Start(cmd)
	if err == nil {
		err = wait()
	}
	var a answer
	if err == nil {
		err = gob.NewDecoder(&out).Decode(&a)
	}
	switch {
	case ctx.Err() != nil:
		return 0, context.Cause(ctx)
	case err != nil:
		return 0, failure{Text: fmt.Sprintf("running as the root of your ids: %v %.400s", err, &complaint)}
	case a.Failure != nil:
		return 0, a.Failure
	}
	return a.Bytes, nil
}

// measure returns the bytes of disk that a file or a tree takes, as far as that can be found.
func (c *Cache) measure(ctx context.Context, path string) int64 {
	if stat, err := os.Lstat(path); err == nil && stat.IsDir() {
		if measured, err := c.run(ctx, job{Measure: path}); err == nil {
			return measured
		}
	}
	return diskUse(path)
}

// remove deletes a tree, whoever owns its files.
func (c *Cache) remove(path string) error {
	err := os.RemoveAll(path)
	if errors.Is(err, fs.ErrPermission) {
		_, err = c.run(context.Background(), job{Remove: path})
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
