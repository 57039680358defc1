package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/docker/go-units"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// stageHistory returns a path at which another process can read a history. Stdin
// or a pipe is first copied to a temporary file, which remove deletes.
func stageHistory(ctx context.Context, dir, file string) (path string, remove func(), err error) {
	if file == "-" {
		return spool(ctx, func() (*os.File, error) { return os.Stdin, nil })
	}
	if path = file; !filepath.IsAbs(file) {
		path = filepath.Join(dir, file)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", nil, schema.ConfigInvalid.Reason("%s: %v", text.OneLine(path), errors.Unwrap(err))
	case info.IsDir():
		return "", nil, schema.ConfigInvalid.Reason("%s is a folder", text.OneLine(path)).Try("name the history in it, such as history.edn or history.jsonl.zst")
	}
	// A name such as /dev/stdin means another file to another process.
	if resolved, err := filepath.EvalSymlinks(path); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(resolved, "/dev/fd/") {
		return resolved, func() {}, nil
	}
	return spool(ctx, func() (*os.File, error) { return os.Open(path) })
}

// spool copies a stream to a file. Opening or reading a pipe can block for ever,
// so a signal leaves that to end with the process.
func spool(ctx context.Context, open func() (*os.File, error)) (path string, remove func(), err error) {
	to, err := os.CreateTemp("", "thesis-history-")
	if err != nil {
		return "", nil, fmt.Errorf("making room for the history: %w", err)
	}
	remove = func() { _ = os.Remove(to.Name()) }
	copied := make(chan error, 1)
	go func() {
		from, err := open()
		if err == nil {
			defer from.Close()
			_, err = io.Copy(to, from)
		}
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err = errors.Join(err, to.Close()); err != nil {
		remove()
		return "", nil, fmt.Errorf("copying the history: %w", err)
	}
	return to.Name(), remove, nil
}

// byteSize is a flag that takes an amount of memory with its unit.
type byteSize int64

func (b *byteSize) Set(written string) error {
	n, ok := text.ParseSize(written, text.Binary, 64<<20, 1<<53)
	if !ok {
		return errors.New("it must be a size of at least 64MiB, such as 512MiB or 4GiB")
	}
	*b = byteSize(n)
	return nil
}

func (b *byteSize) String() string {
	if *b == 0 {
		return ""
	}
	return units.BytesSize(float64(*b))
}

func (*byteSize) Type() string { return "size" }

// defaultMemory stays well below the point at which Linux would end the oracle.
func defaultMemory() byteSize {
	memory := int64(2 << 30)
	for _, source := range []struct {
		path, label string
		unit        int64
	}{
		{"/sys/fs/cgroup/memory.max", "", 1},
		{"/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 1},
		{"/proc/meminfo", "MemTotal:", 1 << 10},
	} {
		text, _ := os.ReadFile(source.path) // most hosts lack some of them
		if words := strings.Fields(strings.TrimPrefix(string(text), source.label)); len(words) > 0 {
			if n, err := strconv.ParseInt(words[0], 10, 64); err == nil && n > 1 {
				memory = min(memory, n/2*source.unit)
			}
		}
	}
	return byteSize(memory)
}
