package docker

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/client"

	"github.com/thesis/thesis/internal/backend/docker/engine"
)

// followLogs copies the service's log files into its log until finish is
// called, which must be after the process has ended.
func (p *process) followLogs() (finish func(context.Context) error) {
	s := p.service
	if len(s.Logs) == 0 || p.program == nil {
		return s.salvageLogs
	}
	// Holding the namespace keeps its mounts readable after the exit.
	mounts, err := os.Open(fmt.Sprintf("/proc/%d/ns/mnt", p.program.Pid))
	if err != nil {
		return s.salvageLogs
	}
	stop, err := s.log.Follow(fmt.Sprintf("/proc/%d/root", p.program.Pid))
	if err != nil {
		_ = mounts.Close()
		return s.salvageLogs
	}
	return func(context.Context) error {
		stop()
		return mounts.Close()
	}
}

// salvageLogs has the engine fetch the log files of a program that ended too soon to be followed.
func (s *service) salvageLogs(ctx context.Context) error {
	if len(s.Logs) == 0 {
		return nil
	}
	dir, err := os.MkdirTemp(engine.Storage, "logs")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, pattern := range s.Logs {
		from := pattern
		for strings.ContainsAny(from, `*?[\`) {
			from = path.Dir(from)
		}
		err := s.backend.engine.Do(ctx, "fetching "+pattern, func(ctx context.Context, api *client.Client) error {
			files, _, err := api.CopyFromContainer(ctx, s.container, from)
			if err != nil {
				return err
			}
			defer files.Close()
			return extract(tar.NewReader(files), path.Dir(from), pattern, dir)
		})
		if err != nil && !errdefs.IsNotFound(err) {
			return err
		}
	}
	stop, err := s.log.Follow(dir)
	if err == nil {
		stop()
	}
	return err
}

// extract writes below dir those plain files that match pattern, given that their names are relative to parent.
func extract(files *tar.Reader, parent, pattern, dir string) error {
	for {
		h, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		name := path.Join(parent, h.Name)
		if matches, _ := path.Match(pattern, name); !matches || h.Typeflag != tar.TypeReg {
			continue
		}
		text, err := io.ReadAll(files)
		if err = errors.Join(err, os.MkdirAll(path.Dir(dir+name), 0o700), os.WriteFile(dir+name, text, 0o600)); err != nil {
			return err
		}
	}
}
