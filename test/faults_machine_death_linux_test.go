package test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/testenv"
)

// underEveryMachineFault starts a run, and returns when every clock, disk and
// limit kind is in effect, with a node waiting in a sync that will take an hour.
func (p *project) underEveryMachineFault(backend string) *command {
	testenv.NeedFUSE(p.t)
	testenv.NeedClocks(p.t)
	p.edit("thesis.yaml", "profiles:\n", `profiles:
  endless:
    worlds: 1
    duration: 5m
    faults:
      - clock.jump(all, by=1h)@0s..5m
      - clock.drift(n1, rate=1.1)@0s..5m
      - disk.latency(n1, delay=1h, on=sync)@100ms..5m
      - disk.corrupt(n2)@200ms..5m
      - disk.power(n3)@300ms..5m
      - disk.error(n2)@400ms..5m
      - disk.full(n2)@400ms..5m
      - mem.limit(n1, max=1GiB)@400ms..5m
      - fd.limit(n1)@500ms..5m
`)
	p.lock()
	c := p.start("run", "--profile", "endless", "--backend", backend)
	require.Eventually(p.t, func() bool { return strings.Contains(c.stderr.String(), "fd.limit(n1) in effect") }, 3*time.Minute, 5*time.Millisecond, &c.stderr)
	return c
}

// withCommonFUSE lets any user open /dev/fuse, as most hosts do, in a mount namespace of the command's own.
func (p project) withCommonFUSE() *project {
	if os.Geteuid() == 0 {
		const script = `mount -t tmpfs dev "$0"; mknod -m 666 "$0/fuse" c 10 229; mount --bind "$0/fuse" /dev/fuse; exec "$@"`
		p.prefix = append([]string{testenv.NeedProgram(p.t, "unshare"), "--mount", "sh", "-ec", script, p.t.TempDir()}, p.prefix...)
	}
	return &p
}

func requireNoDiskMounted(t *testing.T, seenBy int) {
	mounts, err := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", seenBy))
	require.NoError(t, err)
	require.NotContains(t, string(mounts), "fuse.thesis")
}

func TestNoMachineFaultOutlivesAKilledRunner(t *testing.T) {
	asEachUser(t, func(t *testing.T, as func(*project) *project) {
		c := as(fixture(t)).withCommonFUSE().underEveryMachineFault("embedded")
		for _, present := range []string{"thesis-disk", "thesis-clock", "-self=n1"} {
			c.descendant(present)
		}
		requireNoDiskMounted(t, c.Process.Pid)
		outlives(c, c.Process.Pid, nil)
	})
}

func TestNoMachineFaultOutlivesAKilledRunnerOnDocker(t *testing.T) {
	t.Parallel()
	d := newDockyard(t)
	before, err := procfs.Tree(d.own.Init)
	require.NoError(t, err)
	c := d.underEveryMachineFault("docker")
	requireNoDiskMounted(t, d.own.Daemon)
	outlives(c, d.own.Init, before)
	d.becomesEmpty("the runner")
}

func TestAnOrdinaryUserCanBreakClocksAndDisks(t *testing.T) {
	t.Parallel()
	testenv.NeedFUSE(t)
	testenv.NeedClocks(t)
	p := withProfile(t, "worlds: 1, duration: 1s, faults: ['clock.jump(all, by=1h)@0s..1s', fd.limit(all)@0s..200ms, disk.power(all)@500ms..600ms]")
	p = p.asOrdinaryUser().withCommonFUSE()
	p.run(0, "--backend", "embedded")
	p.with("KV_BUG=no-fsync").run(1, "--backend", "embedded")
}
