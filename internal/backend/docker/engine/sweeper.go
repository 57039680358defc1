package engine

import (
	"context"
	"fmt"
	"maps"
	"os"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
)

// A world's storage is a volume of the agent's container, so the agent cannot remove it. Docker does so, with the
// container, if the volume has no name. On Podman only a named volume can be a tmpfs. There a sweeper, a container
// that waits for the agent's to go, removes what is left in case the runner has died.

// SweeperName is the name under which the agent's image holds this program as a sweeper.
const SweeperName = "thesis-sweeper"

func (e *Engine) startSweeper(ctx context.Context, image string, labels map[string]string) error {
	name := Name(labels, "sweeper")
	config := &container.Config{
		Image: image, Entrypoint: []string{"/" + SweeperName}, Cmd: []string{labels[WorldLabel]},
		Labels: maps.Clone(labels), Env: e.insideEnv(name), NetworkDisabled: true,
	}
	err := e.Create(ctx, name, config, &container.HostConfig{
		Mounts: []mount.Mount{Bind(e.socket(), agentSocket, false)}, AutoRemove: true, NetworkMode: "none",
		UsernsMode: "host", SecurityOpt: []string{"label=disable"},
	})
	if err != nil {
		return err
	}
	return e.Start(ctx, name)
}

// Sweep is the main function of a sweeper, whose argument is its world.
func Sweep() {
	if err := sweep(context.Background(), os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, "thesis:", err)
		os.Exit(1)
	}
}

func sweep(ctx context.Context, world string) error {
	e, err := Connect(ctx, os.Getenv)
	if err != nil {
		return err
	}
	defer e.Close()
	ctx, stop := e.Watch(ctx)
	defer stop()
	agent := Name(map[string]string{WorldLabel: world}, RoleAgent)
	// An error is no sign that the agent has ended, unless its container is gone.
	for {
		_, _ = e.Await(ctx, agent, container.WaitConditionRemoved)()
		if _, err := e.Inspect(ctx, agent); errdefs.IsNotFound(err) {
			break
		} else if err != nil {
			return err
		}
	}
	return e.Purge(ctx, WorldLabel+"="+world, func(o Object) bool { return o.Name == os.Getenv(SelfVariable) })
}
