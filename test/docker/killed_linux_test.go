package docker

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
	"github.com/thesis/thesis/test/harness"
)

// ownEngine is a project with an engine to itself, in which a stranger's container runs.
type ownEngine struct {
	*harness.Project
	own    testenv.Engine
	engine *engine.Engine
	// before is what the engine held before any run.
	before []string
}

func withOwnEngine(t *testing.T) ownEngine {
	d := ownEngine{own: testenv.OwnDocker(t)}
	d.engine = dockertest.Connect(t, d.own.Host)
	d.Project = harness.WithProfile(t,
		"worlds: 1, faults: [proc.pause(n3)@300ms..4m]").With("DOCKER_HOST=" + d.own.Host)
	d.Write("Dockerfile", d.Read("Dockerfile")+"VOLUME /unnamed\n")
	dockertest.Pack(t, d.engine, "stranger", "sleep")
	config := &container.Config{
		Image: "stranger", Cmd: []string{"sleep", "3600"}, Volumes: map[string]struct{}{"/data": {}},
	}
	require.NoError(t,
		d.engine.Create(t.Context(), "thesis-stranger", config, &container.HostConfig{NetworkMode: "none"}))
	require.NoError(t, d.engine.Start(t.Context(), "thesis-stranger"))
	d.before = d.inventory()
	return d
}

// inventory lists every container, volume and network, labelled or not.
func (d ownEngine) inventory() (all []string) {
	assert.NoError(d.T, d.engine.Do(d.T.Context(), "listing", func(ctx context.Context, api *client.Client) error {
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
func (d ownEngine) midFault() *harness.Command {
	c := d.Start("run", "--json", "--backend", "docker")
	require.Eventually(d.T, func() bool { return strings.Contains(c.Err.String(), "in effect") }, 3*time.Minute,
		5*time.Millisecond, &c.Err)
	require.Greater(d.T, len(d.inventory()), len(d.before)+7)
	return c
}

// signal signals the one container whose name ends so.
func (d ownEngine) signal(suffix, signal string) {
	objects, err := d.engine.List(d.T.Context(), engine.WorldLabel)
	require.NoError(d.T, err)
	objects = slices.DeleteFunc(objects, func(o engine.Object) bool { return !strings.HasSuffix(o.Name, suffix) })
	require.Len(d.T, objects, 1)
	require.NoError(d.T, d.engine.Do(d.T.Context(), "signalling", func(ctx context.Context, api *client.Client) error {
		return api.ContainerKill(ctx, objects[0].Name, signal)
	}))
}

func (d ownEngine) becomesEmpty(killed string) {
	began := time.Now()
	require.EventuallyWithT(d.T, func(t *assert.CollectT) { assert.Equal(t, d.before, d.inventory()) }, time.Minute,
		50*time.Millisecond)
	d.T.Logf("after a kill of %s, nothing was left in %s", killed, time.Since(began).Round(time.Millisecond))
}

// The steps share one engine, which each leaves as it found it, until the last stops it.
func TestEveryWayToDieOnDocker(t *testing.T) {
	t.Parallel()
	d := withOwnEngine(t)
	d.outliveNoKill()
	d.cleanAfterTheDeadOnly()
	d.blameACrashButNotTheEngine()
}

func (d ownEngine) outliveNoKill() {
	t := d.T
	c := d.midFault()
	require.NoError(t, c.Process.Kill())
	d.becomesEmpty("the runner")
	_ = c.Wait()

	c = d.midFault()
	d.signal("-agent", "KILL")
	d.becomesEmpty("the agent")
	assert.Equal(t, schema.StreamBroken, c.Exits(2).Verdict().Worlds[0].Reasons[0].Code)
}

func (d ownEngine) cleanAfterTheDeadOnly() {
	t := d.T
	c := d.midFault()
	running := d.inventory()
	d.Thesis(0, "clean")
	require.Equal(t, running, d.inventory())

	// Neither the runner nor the agent gets to tidy up.
	require.NoError(t, procfs.Family(c.Process.Pid).Pause(t.Context()))
	d.signal("-agent", "KILL")
	require.NoError(t, c.Process.Kill())
	_ = c.Wait()
	assert.Regexp(t, `would remove container thesis-\w+-service-n1\n`, d.Thesis(0, "clean", "--dry-run").Out.String())
	require.Greater(t, len(d.inventory()), len(d.before)+6)
	assert.Regexp(t, `removed volume thesis-\w+-`, d.Thesis(0, "clean").Out.String())
	assert.Equal(t, d.before, d.inventory())
}

func (d ownEngine) blameACrashButNotTheEngine() {
	t := d.T
	c := d.midFault()
	d.signal("-service-n1", "QUIT")
	assert.Equal(t, "no-crash", c.Exits(1).Verdict().Worlds[0].Violations[0].Oracle)

	d.Edit("thesis.yaml", "worlds: 1", "worlds: 2")
	d.Lock()
	c = d.midFault()
	require.NoError(t, syscall.Kill(d.own.Daemon, syscall.SIGTERM))
	v := c.Exits(2).Verdict()
	require.Len(t, v.Worlds, 1, "more worlds would show nothing")
	assert.Contains(t, harness.Codes(v), schema.EngineLost)
	assert.Equal(t, schema.Inconclusive, d.Bundle(v.Run).Verdict.Verdict)
	log, err := d.Bundle(v.Run).ReadFile("world-0001/logs/n1.log")
	require.NoError(t, err)
	assert.NotEmpty(t, log)
}

func TestNoNetOrProcFaultOutlivesAKilledRunnerOnDocker(t *testing.T) {
	t.Parallel()
	d := withOwnEngine(t)
	before, err := procfs.Tree(d.own.Init)
	require.NoError(t, err)
	harness.RequireNothingOutlives(harness.UnderEveryFault(d.Project, "docker"), d.own.Init, before)
	d.becomesEmpty("the runner")
}

func TestNoMachineFaultOutlivesAKilledRunnerOnDocker(t *testing.T) {
	t.Parallel()
	testenv.NeedRareKernelPaths(t)
	d := withOwnEngine(t)
	before, err := procfs.Tree(d.own.Init)
	require.NoError(t, err)
	c := d.UnderEveryMachineFault("docker")
	harness.RequireNoDiskMounted(t, d.own.Daemon)
	harness.RequireNothingOutlives(c, d.own.Init, before)
	d.becomesEmpty("the runner")
}
