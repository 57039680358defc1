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

// Commits builds the systems of a repository's past.
type Commits struct {
	Repo git.Repo
	// Build is a shell command, run in the project's folder of each checkout. It may be empty.
	Build string
}

// With calls use on a built checkout of a commit.
func (c Commits) With(ctx context.Context, commit string, use func(dir string) error) error {
	size, err := c.Repo.Size(ctx, commit)
	if err != nil {
		return err
	}
	if corpus.Open(os.TempDir()).CheckRoom(corpus.Size(size+buildRoom)) != nil {
		return schema.HostDiskFull.Reason("a checkout needs %s free in %s", corpus.Size(size+buildRoom), os.TempDir()).
			Try("free some disk, or set TMPDIR")
	}
	return c.Repo.With(ctx, commit, func(dir string) error {
		if err := c.build(ctx, dir); err != nil {
			return err
		}
		return use(dir)
	})
}

func (c Commits) build(ctx context.Context, dir string) error {
	if c.Build == "" {
		return nil
	}
	output := &child.Buffer{Limit: 1 << 20}
	cmd := exec.CommandContext(ctx, "sh", "-c", c.Build)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	err := child.Run(cmd)
	switch said := bytes.TrimSpace(output.Bytes()); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil:
		return schema.Untestable.Reason("it does not build (%v): %s", err, said[max(len(said)-300, 0):]).Try("correct --build")
	}
	return nil
}
