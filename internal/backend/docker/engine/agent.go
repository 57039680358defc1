package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/versions"

	"github.com/thesis/thesis/internal/system"
)

// What the agent finds in its container.
const (
	// SelfVariable holds the container's name.
	SelfVariable = "THESIS_CONTAINER"
	// Storage is an empty file system, which the engine can reach too.
	Storage = "/storage"
	// Seeds holds each volume's seed, under the volume's name.
	Seeds = "/seeds"
	// FUSE is the device that disk faults need. It may be missing.
	FUSE        = "/dev/fuse"
	agentSocket = "/run/docker.sock"
)

// AgentOptions say how to start an agent.
type AgentOptions struct {
	Attempt string
	Volumes []system.Volume
	Args    []string
	// Stdout and Stderr are written to until Wait returns.
	Stdout, Stderr io.Writer
}

// Agent is this program, running in a container under AgentName.
type Agent struct {
	// Stdin ends when it is closed, or when this process dies.
	Stdin io.WriteCloser

	engine *Engine
	// label selects the container and all that the agent makes.
	label    string
	kill     context.CancelCauseFunc
	finished chan struct{}
	err      error
}

// Labels returns the labels of a new world.
func Labels(attempt string) map[string]string {
	return map[string]string{
		OwnerLabel: me().String(), AttemptLabel: attempt, WorldLabel: strings.ToLower(rand.Text()[:12]),
	}
}

// Name returns the engine's name for a part of the world that has these labels.
func Name(labels map[string]string, part string) string {
	return "thesis-" + labels[WorldLabel] + "-" + part
}

// StartAgent starts an agent, which outlives ctx. The caller must call Wait.
func (e *Engine) StartAgent(ctx context.Context, o AgentOptions) (*Agent, error) {
	image, err := e.AgentImage(ctx)
	if err != nil {
		return nil, err
	}
	labels := Labels(o.Attempt)
	labels[RoleLabel] = RoleAgent
	name := Name(labels, RoleAgent)
	life, kill := context.WithCancelCause(context.WithoutCancel(ctx))
	life, stop := e.Watch(life)
	a := &Agent{engine: e, label: WorldLabel + "=" + labels[WorldLabel], kill: kill, finished: make(chan struct{})}
	var stream *Stream
	var await func() (int, error)
	err = e.Create(ctx, name, e.agentConfig(image, name, labels, o.Args), e.agentHostConfig(labels, o.Volumes))
	if err == nil {
		stream, err = e.Attach(ctx, name, true)
	}
	if err == nil {
		await = e.Await(life, name, container.WaitConditionRemoved)
		if err = e.Start(ctx, name); err == nil && e.podman() {
			err = e.startSweeper(ctx, image, labels)
		}
		if err != nil {
			stream.Drop()
		}
	}
	if err != nil {
		stop()
		return nil, a.clean(ctx, fmt.Errorf("starting the agent: %w", err))
	}
	a.Stdin = stream
	go func() {
		defer close(a.finished)
		err := a.follow(life, stream, await, o)
		stop()
		a.err = a.clean(ctx, err)
	}()
	return a, nil
}

func (a *Agent) follow(ctx context.Context, stream *Stream, await func() (int, error), o AgentOptions) error {
	if err := stream.Copy(ctx, o.Stdout, o.Stderr); err != nil {
		return err
	}
	status, err := await()
	if err == nil && status != 0 {
		return fmt.Errorf("the agent exited with status %d", status)
	}
	return err
}

// clean removes the world. Of two errors it prefers a lost engine, which explains the other.
func (a *Agent) clean(ctx context.Context, err error) error {
	if Lost(err) {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	failed := a.engine.Alive(ctx)
	if failed == nil {
		failed = a.engine.Purge(ctx, a.label, nil)
	}
	if failed == nil && err != nil {
		// The engine may still be making what the agent asked for just before it died.
		time.Sleep(time.Second)
		failed = a.engine.Purge(ctx, a.label, nil)
	}
	if Lost(failed) {
		return failed
	}
	return errors.Join(err, failed)
}

// Kill ends the agent without waiting for it to tear its world down.
func (a *Agent) Kill() { a.kill(errors.New("the agent was killed")) }

// Wait returns when the agent has ended and nothing of its world is left.
func (a *Agent) Wait() error {
	<-a.finished
	return a.err
}

func (e *Engine) agentConfig(image, name string, labels map[string]string, args []string) *container.Config {
	return &container.Config{
		Image: image, Entrypoint: []string{"/" + AgentName}, Cmd: args, Labels: labels,
		Env:       e.insideEnv(name),
		OpenStdin: true, StdinOnce: true, AttachStdin: true, NetworkDisabled: true,
	}
}

// insideEnv tells this program, in a container that holds the engine's socket, how to connect.
func (e *Engine) insideEnv(name string) []string {
	return []string{
		SelfVariable + "=" + name, "DOCKER_HOST=unix://" + agentSocket, TimeoutVariable + "=" + e.timeout.String(),
	}
}

func (e *Engine) agentHostConfig(labels map[string]string, volumes []system.Volume) *container.HostConfig {
	// With no name, it goes when the container does.
	storage := mount.Mount{Type: mount.TypeVolume, Target: Storage, VolumeOptions: &mount.VolumeOptions{
		NoCopy: true, Labels: maps.Clone(labels), DriverConfig: &mount.Driver{
			Name: "local", Options: map[string]string{"type": "tmpfs", "device": "thesis", "o": "mode=0755"},
		},
	}}
	if e.podman() {
		storage.Source = Name(labels, "_storage")
	}
	mounts := []mount.Mount{Bind(e.socket(), agentSocket, false), storage}
	for _, v := range volumes {
		if v.Seed != "" {
			mounts = append(mounts, Bind(v.Seed, Seeds+"/"+v.Name, true))
		}
	}
	// Every packet crosses the agent, so on a busy host it must get the CPU before the services do.
	resources := container.Resources{CPUShares: 1 << 16}
	// An engine refuses a device that its host lacks. Where that is not known, the agent makes the device if it may.
	if info, err := os.Stat(FUSE); err == nil && info.Mode()&fs.ModeCharDevice != 0 && e.OnThisMachine() {
		resources.Devices = []container.DeviceMapping{
			{PathOnHost: FUSE, PathInContainer: FUSE, CgroupPermissions: "rwm"},
		}
	} else if !e.podman() {
		resources.DeviceCgroupRules = []string{"c 10:229 rwm"}
	}
	return &container.HostConfig{
		Mounts: mounts, AutoRemove: true, NetworkMode: "none",
		// The agent opens the services' namespaces, and signals and measures their processes.
		PidMode: "host", UsernsMode: "host",
		CapAdd: []string{"SYS_ADMIN", "NET_ADMIN", "NET_RAW", "SYS_PTRACE"},
		// Disk faults need pivot_root, which the engine's seccomp profile forbids, and the FUSE device.
		SecurityOpt: []string{"apparmor=unconfined", "label=disable", "seccomp=unconfined"},
		Resources:   resources,
	}
}

// ProtectsSubmounts reports whether the engine can make read-only what is mounted below a bind.
func (e *Engine) ProtectsSubmounts() bool {
	return !e.podman() && !versions.LessThan(e.api.ClientVersion(), "1.44")
}

// Bind mounts a path of the engine's host. What is mounted below it is left
// out, since the engine would not make that read-only.
func Bind(source, target string, readOnly bool) mount.Mount {
	return mount.Mount{
		Type: mount.TypeBind, Source: source, Target: target, ReadOnly: readOnly,
		BindOptions: &mount.BindOptions{NonRecursive: readOnly},
	}
}
