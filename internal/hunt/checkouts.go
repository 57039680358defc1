package hunt

import (
	"bytes"
	"context"
	"os"
	"os/exec"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/corpus/git"
	"github.com/thesis/thesis/pkg/schema"
)

// buildRoom is the free disk that is asked for beyond a commit's own files.
const buildRoom = 512 << 20

// checkouts builds the systems of a repository's past.
type checkouts struct {
	repo git.Repo
	// command is BisectOptions.Build.
	command string
}

// with calls use on a built checkout of a commit.
func (c checkouts) with(ctx context.Context, commit string, use func(dir string) error) error {
	size, err := c.repo.Size(ctx, commit)
	if err != nil {
		return err
	}
	if room := corpus.Size(size + buildRoom); corpus.Open(os.TempDir()).CheckRoom(room) != nil {
		return schema.HostDiskFull.Reason("a checkout needs %s free in %s", room, os.TempDir()).
			Try("free some disk, or set TMPDIR")
	}
	return c.repo.With(ctx, commit, func(dir string) error {
		if err := c.build(ctx, dir); err != nil {
			return err
		}
		return use(dir)
	})
}

func (c checkouts) build(ctx context.Context, dir string) error {
	if c.command == "" {
		return nil
	}
	output := &child.Buffer{Limit: 1 << 20}
	cmd := exec.CommandContext(ctx, "sh", "-c", c.command)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	_, err := child.RunTree(cmd)
	switch said := bytes.TrimSpace(output.Bytes()); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		tail := said[max(len(said)-300, 0):]
		return schema.Untestable.Reason("it does not build (%v): %s", err, tail).Try("correct --build")
	}
	return nil
}
