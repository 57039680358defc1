package docker

import (
	"context"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// The tests named TestOnEveryEngine are the short pass, which CI runs on each kind of engine.

func enginePID(t *testing.T) int {
	testenv.NeedDocker(t)
	pid, err := strconv.Atoi(os.Getenv("THESIS_TEST_DOCKER_PID"))
	testenv.Need(t, "an engine from scripts/private-docker.sh", err)
	return pid
}

// withServices is a project of these services and of an idle one, in which a command that does nothing must succeed.
func withServices(t *testing.T, services string) *harness.Project {
	p := harness.NewProject(t).OnDocker()
	p = p.With("IMAGE=" + p.PackImage("sh", "bash", "sleep", "stat", "mkdir", "chown"))
	p.Write("compose.yaml", "services:\n  idle: {image: '${IMAGE}', command: sleep 1000}"+services+"\n")
	p.Write("thesis.yaml", `version: 1
workload: {type: commands, drivers: [{run: [sleep, "0"], at: idle}]}
profiles: {default: {worlds: 1, duration: 100ms, timeouts: {boot: 2m}, faults: []}}
`)
	p.Lock()
	return p
}

func logOf(p *harness.Project, v schema.RunVerdict, service string) string {
	log, err := p.Bundle(v.Run).ReadFile("world-0001/logs/" + service + ".log")
	require.NoError(p.T, err)
	return string(log)
}

func TestOnEveryEngineABuiltSystemMeetsItsFaults(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, "worlds: 1, timeouts: {boot: 2m}, duration: 1500ms, faults: "+
		"[proc.kill(n2)@0s..200ms, proc.pause(n3)@300ms..400ms, net.partition(n1)@600ms..900ms]").OnDocker()
	p.Run(0, "--backend", "docker")
}

func TestOnEveryEngineAContainerIsTheSame(t *testing.T) {
	t.Parallel()
	p := withServices(t, `
  built:
    build:
      dockerfile_inline: |
        FROM ${IMAGE}
        RUN mkdir /filled /owned /covered /tmp && echo packed >/filled/a && echo >/covered/a && chown 70 /owned
        HEALTHCHECK --interval=100ms --start-period=1m CMD test -e /owned/ready
    hostname: own-name
    user: "70"
    read_only: true
    tmpfs: ["/covered:uid=70,mode=0700"]
    volumes: ["filled:/filled", "owned:/owned"]
    command:
      - sh
      - -c
      - |
        read name </proc/sys/kernel/hostname; read text </filled/a; echo $$name $$text /covered/*
        : >/covered/b || echo not its own
        stat -f -c %T /filled /owned
        (: >/tmp/a) 2>&- || echo read-only
        while read key value; do [ $$key != CapBnd: ] || echo $$value; done </proc/self/status
        for f in /sys/fs/cgroup/pids.max /sys/fs/cgroup/pids/pids.max; do read max <$$f; done 2>&-; echo $${max:-max}
        : >/owned/ready; exec sleep 1000
  after:
    image: ${IMAGE}
    depends_on: {built: {condition: service_healthy}}
    volumes: ["owned:/owned"]
    command: sh -c 'test -e /owned/ready'
    x-thesis: {job: true}
volumes: {filled: {}, owned: {}}`)
	assert.Equal(t, "own-name packed /covered/*\ntmpfs\ntmpfs\nread-only\n00000000a80425fb\nmax\n",
		logOf(p, p.Run(0), "built"))
}

// The engine is shared, so the test finds its own world by the name of a service.
func TestOnEveryEngineAKilledRunnerLeavesNoVolume(t *testing.T) {
	t.Parallel()
	e := dockertest.Connect(t, testenv.NeedDocker(t))
	p := withServices(t, `
  leaves-nothing:
    build: {dockerfile_inline: "FROM ${IMAGE}\nVOLUME /unnamed"}
    command: sleep 1000
    volumes: ["named:/named"]
volumes: {named: {}}`)
	p.Edit("thesis.yaml", "duration: 100ms", "duration: 5m")
	p.Edit("thesis.yaml", "faults: []", "faults: [proc.pause(leaves-nothing)@0s..4m]")
	p.Lock()
	c := p.Start("run")
	c.Await("in effect")
	all, err := e.List(t.Context(), engine.WorldLabel)
	require.NoError(t, err)
	var world string
	var volumes []string
	for _, o := range all {
		if !strings.HasSuffix(o.Name, "-service-leaves-nothing") {
			continue
		}
		world = engine.WorldLabel + "=" + o.Labels[engine.WorldLabel]
		for _, name := range []string{o.Name, engine.Name(o.Labels, engine.RoleAgent)} {
			about, err := e.Inspect(t.Context(), name)
			require.NoError(t, err)
			for _, m := range about.Mounts {
				if m.Name != "" {
					volumes = append(volumes, m.Name)
				}
			}
		}
	}
	require.Len(t, volumes, 3, "the service's, its image's and the world's storage")

	require.NoError(t, c.Process.Kill())
	_ = c.Wait()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		left, err := e.List(t.Context(), world)
		require.NoError(c, err)
		require.Empty(c, left)
		for _, name := range volumes {
			err := e.Do(t.Context(), "looking", func(ctx context.Context, api *client.Client) error {
				_, err := api.VolumeInspect(ctx, name)
				return err
			})
			assert.True(c, errdefs.IsNotFound(err), "volume %s: %v", name, err)
		}
	}, 2*time.Minute, 100*time.Millisecond)
}

// The service runs as a user who owns its volume only if the engine has filled that before it moves onto the disk.
func TestVolumesAreOnTheFailingDisk(t *testing.T) {
	t.Parallel()
	testenv.NeedRareKernelPaths(t)
	p := withServices(t, `
  store:
    build:
      dockerfile_inline: |
        FROM ${IMAGE}
        RUN mkdir /named /unnamed && echo packed >/named/a && chown 70 /named /unnamed
        VOLUME /unnamed
    user: "70"
    depends_on: [idle]
    volumes: ["named:/named"]
    command:
      - sh
      - -ec
      - |
        read text </named/a; echo $$text
        while echo >/named/b || echo >/unnamed/b; do sleep 0.02; done 2>&-; echo both failed
        exec sleep 1000
volumes: {named: {}}`)
	p.Edit("thesis.yaml", `sleep, "0"`, `bash, -c, "echo >/dev/udp/store/9"`)
	p.Edit("thesis.yaml", "duration: 100ms", "duration: 2s")
	p.Edit("thesis.yaml", "faults: []", "faults: [disk.full(store)@0s..2s]")
	p.Lock()
	assert.Equal(t, "packed\nboth failed\n", logOf(p, p.Run(0), "store"))
}
