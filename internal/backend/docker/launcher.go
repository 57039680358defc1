package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/containerd/errdefs"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

const backendName = "docker"

// Definition is the backend's entry in the table.
var Definition = backend.Definition{
	Name: backendName,
	Provides: system.Images | system.Sandboxes | system.IPCSysctls | system.Privileges | system.Limits |
		system.ClientHosts,
	Requires:  "engine",
	CheckHost: checkEngine,
	Open:      openLauncher,
	OpenWorld: openWorld,
	Roles:     append(roles, child.Role{Name: engine.SweeperName, Main: engine.Sweep}),
}

type launcher struct {
	backend.HostFiles
	engine   *engine.Engine
	sys      system.System
	identity schema.System
}

func openLauncher(ctx context.Context, sys system.System, note func(string)) (_ backend.Launcher, err error) {
	if err := backend.RequireLinux(); err != nil {
		return nil, err
	}
	l := &launcher{sys: sys, HostFiles: backend.HostFiles{ReadByEngine: true}}
	if err := l.AddMounted(sys); err != nil {
		return nil, err
	}
	if l.engine, err = engine.Connect(ctx, os.Getenv); err != nil {
		return nil, err
	}
	if err := l.resolve(ctx, note); err != nil {
		l.engine.Close()
		return nil, err
	}
	return l, nil
}

// resolve gives each service the id of its image, and what it takes from the image or the host.
func (l *launcher) resolve(ctx context.Context, note func(string)) error {
	if _, err := l.engine.AgentImage(ctx); err != nil {
		return err
	}
	given := l.sys
	l.sys.Services = slices.Clone(given.Services)
	if err := choosePlatforms(l.sys.Services); err != nil {
		return err
	}
	images, err := resolveImages(ctx, l.engine, l.sys.Services, note)
	if err == nil {
		err = settlePlatforms(ctx, l.engine, l.sys.Services, images, note)
	}
	if err != nil {
		return err
	}
	shareImageVolumes(&l.sys, images)
	var digests []schema.ServiceDigest
	for i := range l.sys.Services {
		svc := &l.sys.Services[i]
		if svc.OfHost {
			digest, err := l.resolveHostProgram(svc)
			if err != nil {
				return err
			}
			digests = append(digests, digest)
			continue
		}
		image := images[svc.Name]
		source := cmp.Or(svc.Image, "build")
		digests = append(digests, schema.ServiceDigest{Name: svc.Name, Source: source, Digest: image.Digest})
		takeFromImage(svc, image)
		svc.Mounts = slices.Concat(svc.Mounts, hideState(given.Dir, svc.Mounts))
	}
	if err := checkHealthy(l.sys); err != nil {
		return err
	}
	l.identity, err = l.Identify(backendName, given, digests)
	return err
}

// takeFromImage completes a service with what Compose leaves to its image.
func takeFromImage(svc *system.Service, image engine.Image) {
	svc.Image = image.Ref()
	svc.Lifecycle.StopSignal = cmp.Or(svc.Lifecycle.StopSignal, image.StopSignal)
	if svc.Health == nil && !svc.NoHealth && image.Health != nil {
		timeout := cmp.Or(svc.HealthTimeout, image.Health.Timeout)
		svc.Health = &system.Health{Command: image.Health.Command, Timeout: timeout}
	}
	if svc.Health != nil {
		// A copy, since the system as it was given is still to be digested.
		health := *svc.Health
		health.Exposed = image.Exposed
		svc.Health, svc.HealthPace = &health, svc.HealthPace.Or(image.HealthPace)
	}
}

// checkHealthy refuses, as Compose does, to wait for a health check that does not exist.
func checkHealthy(sys system.System) error {
	for _, svc := range sys.Services {
		for _, dep := range svc.DependsOn {
			if dep.Condition == system.Healthy && !dep.Optional &&
				sys.Services[slices.Index(sys.Names(), dep.Service)].Health == nil {
				return schema.ConfigInvalid.Reason(
					"%s: %s waits for %s to be healthy, but neither that service nor its image has a health check",
					svc.Origin, svc.Name, dep.Service).Try("give %s a healthcheck", dep.Service)
			}
		}
	}
	return nil
}

// hideState covers the project's lock and evidence wherever a mount of the host would show them.
func hideState(dir string, mounts []system.Mount) (covers []system.Mount) {
	for _, m := range mounts {
		source, _ := filepath.EvalSymlinks(m.Source)
		if rel, err := filepath.Rel(source, dir); m.Kind == system.MountHost && err == nil && filepath.IsLocal(rel) {
			target := path.Join(m.Target, rel, backend.StateDir)
			covers = append(covers, system.Mount{Kind: system.MountTmpfs, Target: target, ReadOnly: true})
		}
	}
	return covers
}

func (l *launcher) System() schema.System { return l.identity }

func (l *launcher) String() string {
	return "on " + l.engine.Product() + " at " + l.engine.Host
}

func (l *launcher) Close() error {
	l.engine.Close()
	return nil
}

func (l *launcher) Start(ctx context.Context, spec wire.Spec) (backend.Agent, error) {
	spec.Backend, spec.System = backendName, l.sys
	stream, stdout := io.Pipe()
	a := &containedAgent{PipeReader: stream, ended: make(chan error, 1)}
	a.stderr.Limit = backend.MaxStderr
	var err error
	a.Agent, err = l.engine.StartAgent(ctx, engine.AgentOptions{
		Attempt: spec.Attempt, Volumes: l.sys.Volumes, Stdout: stdout, Stderr: &a.stderr,
	})
	if errdefs.IsInvalidArgument(err) {
		return nil, schema.HostUnfit.Reason("%v", err).
			Try("check THESIS_DOCKER_SOCKET and the sources of bind mounts: they are paths on the engine's host")
	} else if err != nil {
		return nil, err
	}
	go func() {
		err := a.Agent.Wait()
		_ = stdout.Close()
		a.ended <- err
	}()
	// If the agent cannot read this, its stream shows it.
	_ = json.NewEncoder(a.Stdin).Encode(spec)
	return a, nil
}

// containedAgent is an agent in a container.
type containedAgent struct {
	*io.PipeReader
	*engine.Agent
	stderr child.Buffer
	ended  chan error
}

func (a *containedAgent) Stop() { _ = a.Stdin.Close() }

func (a *containedAgent) Wait() error {
	_ = a.Close()
	return backend.WithStderr(<-a.ended, &a.stderr)
}
