package cache

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/idmap"
)

const roleName = "thesis-image-files"

// Role writes, surveys, measures and removes files whose owners are in the user's range of ids.
var Role = child.Role{Name: roleName, Main: func() {
	var j job
	var a answer
	err := gob.NewDecoder(os.Stdin).Decode(&j)
	if err == nil {
		if j.Survey != nil && j.Survey.Watches > 0 {
			j.watch = os.NewFile(3, "inotify")
		}
		a, err = j.do()
	}
	if err != nil {
		a.Failure = &failure{Text: err.Error()}
		a.Failure.Errno, _ = errors.AsType[syscall.Errno](err)
	}
	_ = gob.NewEncoder(os.Stdout).Encode(a) // Without it, the parent reports a failure.
}}

// job has one of its exported fields set.
type job struct {
	Write           *plan
	Survey          *survey
	Measure, Remove string
	// watch, unless nil, is for Survey. A child has it as its first extra file.
	watch *os.File
}

type answer struct {
	Bytes int64
	// Fingerprints are those of what was written or surveyed.
	Fingerprints []string
	// Watches is what is left of the survey's, and negative if a folder is not watched.
	Watches int
	Failure *failure
}

// failure is an error that has crossed from the child.
type failure struct {
	Text  string
	Errno syscall.Errno
}

func (f failure) Error() string { return f.Text }
func (f failure) Unwrap() error { return f.Errno }

func (j job) do() (answer, error) {
	switch {
	case j.Write != nil:
		if err := j.Write.write(); err != nil {
			return answer{}, err
		}
		sum, err := fingerprint(surveyed{filepath.Join(j.Write.Dir, rootName), j.Write.ChangeTimes})
		return answer{Fingerprints: []string{sum}}, err
	case j.Survey != nil:
		return j.Survey.do(j.watch), nil
	case j.Measure != "":
		return answer{Bytes: diskUse(j.Measure)}, nil
	}
	return answer{}, removeAll(j.Remove)
}

// run does a job as the root of the cache's ids.
func (c *Cache) run(ctx context.Context, j job) (answer, error) {
	if c.ids.Kind != idmap.Range {
		return j.do()
	}
	var in, out, complaint bytes.Buffer
	if err := gob.NewEncoder(&in).Encode(j); err != nil {
		return answer{}, err
	}
	cmd := child.Self(ctx, roleName)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = &in, &out, &complaint
	if j.watch != nil {
		cmd.ExtraFiles = []*os.File{j.watch}
	}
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
		return answer{}, context.Cause(ctx)
	case err != nil:
		return answer{}, failure{Text: fmt.Sprintf("running as the root of your ids: %v %.400s", err, &complaint)}
	case a.Failure != nil:
		return answer{}, a.Failure
	}
	return a, nil
}

// measure returns the bytes of disk that a file or a tree takes, as far as that can be found.
func (c *Cache) measure(ctx context.Context, path string) int64 {
	if stat, err := os.Lstat(path); err == nil && stat.IsDir() {
		if measured, err := c.run(ctx, job{Measure: path}); err == nil {
			return measured.Bytes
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
