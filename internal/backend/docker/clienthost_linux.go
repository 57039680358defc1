package docker

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// anchorWorkingDir is where an anchor has its program's working folder, which only the engine can mount.
const anchorWorkingDir = "/working"

// clientHost is an anchor. Each run is a container of its own that joins it.
type clientHost struct {
	backend *Backend
	program system.Service
	mounts  []mount.Mount
	folders map[string]string
	anchor  string
	ns      *os.File
	// root is that of the anchor.
	root string
	runs atomic.Int64
}

// ClientHosts implements backend.ClientRunner.
func (b *Backend) ClientHosts(ctx context.Context, program system.Service, n int) ([]backend.ClientHost, error) {
	mounts, err := b.mounts(program)
	if err != nil {
		return nil, err
	}
	folders, err := b.hooks.MakeFolders(engine.Storage, program.Name)
	if err != nil {
		return nil, err
	}
	// Its volumes are for whichever user the image has.
	for _, m := range program.Mounts {
		if m.Kind == system.MountVolume && m.NoCopy {
			if err := os.Chmod(volumePath(m.Source), 0o777|os.ModeSticky); err != nil {
				return nil, err
			}
		}
	}
	anchorHost := anchorHostConfig(program)
	for _, m := range mounts {
		if m.Type == mount.TypeVolume && m.Target == program.WorkingDir {
			m.Target = anchorWorkingDir
			anchorHost.Mounts = []mount.Mount{m}
		}
	}
	hosts := make([]backend.ClientHost, n)
	var making errgroup.Group
	making.SetLimit(8)
	for i := range hosts {
		s := &clientHost{backend: b, program: program, mounts: mounts, folders: folders}
		s.anchor = engine.Name(b.labels, fmt.Sprint(program.Name, "-", i))
		hosts[i] = s
		making.Go(func() error {
			err := b.create(ctx, s.anchor, b.anchorConfig(program), anchorHost)
			if err == nil {
				s.ns, err = b.startAnchor(ctx, s.anchor)
			}
			if err == nil {
				// The namespace was opened as /proc/PID/ns/net.
				s.root = filepath.Join(s.ns.Name(), "..", "..", "root")
			}
			return err
		})
	}
	return hosts, explainOverlay(making.Wait())
}

// explainOverlay gives the reason why an engine may not mount the project's files, which are their owner's alone.
func explainOverlay(err error) error {
	if err == nil || !strings.Contains(err.Error(), "mount overlay") ||
		!strings.HasSuffix(err.Error(), syscall.EACCES.Error()) {
		return err
	}
	return schema.HostUnfit.Reason("the engine's user may not read this run's copy of the project").
		Try("with a rootless engine, run thesis as the engine's own user, in a project that this user owns")
}

// create makes a container, unless the backend is closed.
func (b *Backend) create(ctx context.Context, name string, config *container.Config, host *container.HostConfig) error {
	b.making.RLock()
	defer b.making.RUnlock()
	if b.closed {
		return os.ErrClosed
	}
	return b.engine.Create(ctx, name, config, host)
}

func (s *clientHost) Netns() *os.File { return s.ns }

func (s *clientHost) WorkingDir() string { return s.root + anchorWorkingDir }

func (s *clientHost) Run(
	ctx context.Context, env []string, stdin io.Reader, stdout, stderr io.Writer,
) (backend.Exit, error) {
	b, e := s.backend, s.backend.engine
	name, config := fmt.Sprint(s.anchor, "-", s.runs.Add(1)), b.config(s.program)
	config.Env = system.WithEnv(config.Env, env...)
	hasInput := stdin != nil
	config.OpenStdin, config.StdinOnce, config.AttachStdin = hasInput, hasInput, hasInput
	host, openGate := b.hostConfig(s.program, s.anchor, s.mounts), func() error { return nil }
	if len(s.folders) > 0 || engine.Foreign(config.Image) {
		g, err := b.newGate(ctx, config, host, s.folders)
		if err != nil {
			return backend.Exit{}, err
		}
		defer g.remove()
		openGate = func() error { return g.open(nil) }
	}
	if err := b.create(ctx, name, config, host); err != nil {
		return backend.Exit{}, err
	}
	// What this misses goes with the world.
	defer func() { _ = e.Remove(b.life, []engine.Object{{Kind: engine.KindContainer, Name: name}}) }()
	stream, err := e.Attach(b.life, name, hasInput)
	if err != nil {
		return backend.Exit{}, err
	}
	defer stream.Drop()
	if err := e.Start(b.life, name); err != nil {
		return backend.Exit{}, err
	}
	if err := openGate(); err != nil {
		return backend.Exit{}, err
	}
	if hasInput {
		go func() { _, _ = io.Copy(stream, stdin) }()
	}
	await := e.Await(ctx, name, container.WaitConditionNotRunning)
	copied := stream.Copy(ctx, stdout, stderr)
	status, err := await()
	if err = cmp.Or(copied, err); err == nil && status != 0 {
		// An engine that shuts down stops every container, which is no failure of the program's.
		err = e.Alive(b.life)
	}
	return backend.Exit{Status: status}, err
}
