package launch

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
	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

type docker struct {
	hostFiles
	engine   *engine.Engine
	sys      system.System
	identity schema.System
}

func checkDocker(sys system.System) error { return sys.Check(system.Docker) }

func openDocker(ctx context.Context, sys system.System, note func(string)) (_ Launcher, err error) {
	if err := canEmbed(); err != nil {
		return nil, err
	}
	d := &docker{sys: sys, hostFiles: hostFiles{readByEngine: true}}
	if err := d.addMounted(sys); err != nil {
		return nil, err
	}
	if d.engine, err = engine.Connect(ctx, os.Getenv); err != nil {
		return nil, err
	}
	if err := d.resolve(ctx, note); err != nil {
		d.engine.Close()
		return nil, err
	}
	return d, nil
}

// resolve gives each service the id of its image, and what it takes from the image or the host.
func (d *docker) resolve(ctx context.Context, note func(string)) error {
	if _, err := d.engine.AgentImage(ctx); err != nil {
		return err
	}
	given := d.sys
	images, err := resolveImages(ctx, d.engine, given.Services, note)
	if err != nil {
		return err
	}
	d.sys.Services = slices.Clone(given.Services)
	lendImageVolumes(&d.sys, images)
	var digests []schema.ServiceDigest
	for i := range d.sys.Services {
		svc := &d.sys.Services[i]
		image := images[svc.Name]
		digests = append(digests, schema.ServiceDigest{Name: svc.Name, Source: cmp.Or(svc.Image, "build"), Digest: image.Digest})
		svc.Image = image.ID
		if svc.Health == nil && !svc.NoHealth && image.Health != nil {
			svc.Health = &system.Health{Command: image.Health.Command, Timeout: cmp.Or(svc.HealthTimeout, image.Health.Timeout)}
		}
		svc.Mounts = slices.Concat(svc.Mounts, hideState(given.Dir, svc.Mounts))
	}
	if err := checkHealthy(d.sys); err != nil {
		return err
	}
	d.identity, err = identify(system.Docker, given, digests, &d.hostFiles)
	return err
}

// checkHealthy refuses, as Compose does, to wait for a health check that does not exist.
func checkHealthy(sys system.System) error {
	for _, svc := range sys.Services {
		for _, dep := range svc.DependsOn {
			if dep.Condition == system.Healthy && sys.Services[slices.Index(sys.Names(), dep.Service)].Health == nil {
				return schema.ConfigInvalid.Reason("%s: %s waits for %s to be healthy, but neither that service nor its image has a health check",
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
			covers = append(covers, system.Mount{Kind: system.MountTmpfs, Target: path.Join(m.Target, rel, project.StateDir), ReadOnly: true})
		}
	}
	return covers
}

func (d *docker) System() schema.System { return d.identity }

func (d *docker) String() string {
	return "Docker " + d.engine.Version.Version + " at " + d.engine.Host
}

func (d *docker) Close() error {
	d.engine.Close()
	return nil
}

func (d *docker) Start(ctx context.Context, spec wire.Spec) (Agent, error) {
	spec.Backend, spec.System = system.Docker, d.sys
	stream, stdout := io.Pipe()
	a := &containedAgent{PipeReader: stream, complaint: child.Buffer{Limit: maxComplaint}, ended: make(chan error, 1)}
	var err error
	a.Agent, err = d.engine.StartAgent(ctx, engine.AgentOptions{Attempt: spec.Attempt, Volumes: d.sys.Volumes, Stdout: stdout, Stderr: &a.complaint})
	if errdefs.IsInvalidArgument(err) {
		return nil, schema.HostUnfit.Reason("%v", err).Try("check THESIS_DOCKER_SOCKET and the sources of bind mounts: they are paths on the engine's host")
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
	complaint child.Buffer
	ended     chan error
}

func (a *containedAgent) Stop() { _ = a.Stdin.Close() }

func (a *containedAgent) Wait() error {
	_ = a.Close()
	return withComplaint(<-a.ended, &a.complaint)
}
