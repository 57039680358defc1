package test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/network"
	"github.com/docker/docker/api/types/volume"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	"github.com/thesis/thesis/pkg/schema"
)

// dockyard is a project with an engine to itself, in which a stranger's container runs.
type dockyard struct {
	*project
	own    testenv.Engine
	engine *engine.Engine
	// before is what the engine held before any run.
	before []string
}

func newDockyard(t *testing.T) dockyard {
	d := dockyard{own: testenv.OwnDocker(t)}
	d.engine = dockertest.Connect(t, d.own.Host)
	d.project = withProfile(t, "worlds: 1, faults: [proc.pause(n3)@300ms..5m]").with("DOCKER_HOST=" + d.own.Host)
	d.write("Dockerfile", d.read("Dockerfile")+"VOLUME /unnamed\n")
	dockertest.Pack(t, d.engine, "stranger", "sleep")
	config := &container.Config{Image: "stranger", Cmd: []string{"sleep", "3600"}, Volumes: map[string]struct{}{"/data": {}}}
	require.NoError(t, d.engine.Create(t.Context(), "thesis-stranger", config, &container.HostConfig{NetworkMode: "none"}))
	require.NoError(t, d.engine.Start(t.Context(), "thesis-stranger"))
	d.before = d.inventory()
	return d
}

// inventory lists every container, volume and network, labelled or not.
func (d dockyard) inventory() (all []string) {
	assert.NoError(d.t, d.engine.Do(d.t.Context(), "listing", func(ctx context.Context, api *client.Client) error {
		containers, err1 := api.ContainerList(ctx, container.ListOptions{All: true})
		for _, c := range containers {
			all = append(all, strings.Join(c.Names, "")+" "+c.State)
		}
		volumes, err2 := api.VolumeList(ctx, volume.ListOptions{})
		for _, v := range volumes.Volumes {
			all = append(all, "volume "+v.Name)
		}
		networks, err3 := api.NetworkList(ctx, network.ListOptions{})
		for _, n := range networks {
			all = append(all, "network "+n.Name)
		}
		return errors.Join(err1, err2, err3)
	}))
	slices.Sort(all)
	return all
}

// midFault starts a run, and returns when its fault is in effect.
func (d dockyard) midFault() *command {
	c := d.start("run", "--json", "--backend", "docker")
	require.Eventually(d.t, func() bool { return strings.Contains(c.stderr.String(), "in effect") }, 3*time.Minute, 5*time.Millisecond, &c.stderr)
	require.Greater(d.t, len(d.inventory()), len(d.before)+7)
	return c
}

// signal signals the one container whose name ends so.
func (d dockyard) signal(suffix, signal string) {
	objects, err := d.engine.List(d.t.Context(), engine.WorldLabel)
	require.NoError(d.t, err)
	objects = slices.DeleteFunc(objects, func(o engine.Object) bool { return !strings.HasSuffix(o.Name, suffix) })
	require.Len(d.t, objects, 1)
	require.NoError(d.t, d.engine.Do(d.t.Context(), "signalling", func(ctx context.Context, api *client.Client) error {
		return api.ContainerKill(ctx, objects[0].Name, signal)
	}))
}

func (d dockyard) becomesEmpty(killed string) {
	began := time.Now()
	require.EventuallyWithT(d.t, func(t *assert.CollectT) { assert.Equal(t, d.before, d.inventory()) }, time.Minute, 50*time.Millisecond)
	d.t.Logf("after a kill of %s, nothing was left in %s", killed, time.Since(began).Round(time.Millisecond))
}

// The steps share one engine, which each leaves as it found it, until the last stops it.
func TestEveryWayToDieOnDocker(t *testing.T) {
	t.Parallel()
	d := newDockyard(t)
	d.outliveNoKill()
	d.cleanAfterTheDeadOnly()
	d.blameACrashButNotTheEngine()
}

func (d dockyard) outliveNoKill() {
	t := d.t
	c := d.midFault()
	require.NoError(t, c.Process.Kill())
	d.becomesEmpty("the runner")
	_ = c.Wait()

	c = d.midFault()
	d.signal("-agent", "KILL")
	d.becomesEmpty("the agent")
	assert.Equal(t, schema.StreamBroken, c.exits(2).verdict().Worlds[0].Reasons[0].Code)
}

func (d dockyard) cleanAfterTheDeadOnly() {
	t := d.t
	c := d.midFault()
	running := d.inventory()
	d.thesis(0, "clean")
	require.Equal(t, running, d.inventory())

	// Neither the runner nor the agent gets to tidy up.
	require.NoError(t, procfs.Family(c.Process.Pid).Pause(t.Context()))
	d.signal("-agent", "KILL")
	require.NoError(t, c.Process.Kill())
	_ = c.Wait()
	assert.Regexp(t, `would remove container thesis-\w+-service-n1\n`, d.thesis(0, "clean", "--dry-run").stdout.String())
	require.Greater(t, len(d.inventory()), len(d.before)+6)
	assert.Regexp(t, `removed volume thesis-\w+-`, d.thesis(0, "clean").stdout.String())
	assert.Equal(t, d.before, d.inventory())
}

func (d dockyard) blameACrashButNotTheEngine() {
	t := d.t
	c := d.midFault()
	d.signal("-service-n1", "QUIT")
	assert.Equal(t, "no-crash", c.exits(1).verdict().Worlds[0].Violations[0].Oracle)

	d.edit("thesis.yaml", "worlds: 1", "worlds: 2")
	d.lock()
	c = d.midFault()
	require.NoError(t, syscall.Kill(d.own.Daemon, syscall.SIGTERM))
	v := c.exits(2).verdict()
	require.Len(t, v.Worlds, 1, "more worlds would show nothing")
	assert.Contains(t, codes(v), schema.EngineLost)
	assert.Equal(t, schema.Inconclusive, d.bundle(v.Run).Verdict.Verdict)
	log, err := d.bundle(v.Run).ReadFile("world-0001/logs/n1.log")
	require.NoError(t, err)
	assert.NotEmpty(t, log)
}
