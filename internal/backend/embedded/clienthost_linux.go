package embedded

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/system"
)

// ClientHosts implements backend.ClientRunner. They share one view.
func (b *Backend) ClientHosts(ctx context.Context, program system.Service, n int) ([]backend.ClientHost, error) {
	useDockersUmask(program)
	unhooked := &Backend{sys: b.sys, dir: b.dir, disk: b.dir, storage: b.storage, hooks: b.hooks.ForClients()}
	if err := unhooked.makeClientVolumes(program); err != nil {
		return nil, err
	}
	made, err := unhooked.Create(ctx, program, io.Discard)
	if err != nil {
		return nil, err
	}
	first := made.(*service)
	if err := first.view.renew(); err != nil {
		return nil, err
	}
	workingDir := merged(backend.LayersOf(b.dir, system.Mount{Target: program.WorkingDir}))
	hosts := []backend.ClientHost{clientHost{first, workingDir}}
	for len(hosts) < n {
		next := *first
		if next.ns, err = netns.New(); err != nil {
			return nil, err
		}
		hosts = append(hosts, clientHost{&next, workingDir})
	}
	return hosts, nil
}

// makeClientVolumes makes those that no other client's program has. A folder that they share is open to every user.
func (b *Backend) makeClientVolumes(program system.Service) (err error) {
	for _, m := range program.Mounts {
		if m.Kind == system.MountVolume {
			err = errors.Join(err, os.MkdirAll(b.volume(m.Source), 0o755))
		}
		if m.Kind == system.MountVolume && m.NoCopy && program.FromImage() {
			err = errors.Join(err, os.Chmod(b.volume(m.Source), 0o777|fs.ModeSticky))
		}
	}
	return err
}

type clientHost struct {
	*service
	workingDir string
}

func (h clientHost) WorkingDir() string { return h.workingDir }

// Run implements backend.ClientHost.
func (s *service) Run(
	ctx context.Context, env []string, stdin io.Reader, stdout, stderr io.Writer,
) (backend.Exit, error) {
	one := *s
	one.output = &ending{}
	stdout, stderr = one.output.tee(stdout, stderr)
	one.Env, one.stdout = system.WithEnv(s.Env, env...), stdout
	if stdin != nil {
		input, feed, err := os.Pipe()
		if err != nil {
			return backend.Exit{}, err
		}
		defer feed.Close()
		one.stdin = input
		go func() { _, _ = io.Copy(feed, stdin) }()
	}
	path, command := s.command()
	if s.showsAsRoot(command) {
		one.account = account{Home: s.account.Home}
	}
	shim, err := one.spawn(path, command, s.Init, stderr, nil)
	if one.stdin != nil {
		_ = one.stdin.Close()
	}
	if err != nil {
		return backend.Exit{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = shim.Kill() })()
	exit, err := (&process{service: s, shim: shim, finishLogs: func() {}}).wait()
	if err != nil {
		return exit, err
	}
	return exit, s.complaints.ended(exit, one.output)
}
