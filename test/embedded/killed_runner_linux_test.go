package embedded

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/test/harness"
)

func TestNoNetOrProcFaultOutlivesAKilledRunner(t *testing.T) {
	t.Parallel()
	p := harness.Fixture(t)
	c := harness.UnderEveryFault(p, "embedded")
	harness.RequireNothingOutlives(c, c.Process.Pid, nil)
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	require.NoError(t, err)
	assert.NotContains(t, string(mounts), p.Dir)
}

// withCommonFUSE lets any user open /dev/fuse, as most hosts do, in a mount namespace of the command's own.
func withCommonFUSE(p *harness.Project) *harness.Project {
	p = p.With()
	if os.Geteuid() == 0 {
		const script = `mount -t tmpfs dev "$0"; mknod -m 666 "$0/fuse" c 10 229; ` +
			`mount --bind "$0/fuse" /dev/fuse; exec "$@"`
		p.Prefix = append([]string{testenv.NeedProgram(p.T, "unshare"), "--mount", "sh", "-ec", script, p.T.TempDir()},
			p.Prefix...)
	}
	return p
}

func TestNoMachineFaultOutlivesAKilledRunner(t *testing.T) {
	harness.AsEachUser(t, func(t *testing.T, as func(*harness.Project) *harness.Project) {
		c := withCommonFUSE(as(harness.Fixture(t))).UnderEveryMachineFault("embedded")
		for _, present := range []string{"thesis-disk", "thesis-clock", "-self=n1"} {
			c.Descendant(present)
		}
		harness.RequireNoDiskMounted(t, c.Process.Pid)
		harness.RequireNothingOutlives(c, c.Process.Pid, nil)
	})
}

func TestAnOrdinaryUserCanBreakClocksAndDisks(t *testing.T) {
	t.Parallel()
	testenv.NeedFUSE(t)
	testenv.NeedClocks(t)
	p := harness.WithProfile(t,
		"worlds: 1, duration: 1s, faults: ['clock.jump(all, by=1h)@0s..1s', fd.limit(all)@0s..200ms, "+
			"disk.power(all)@500ms..600ms]")
	p = withCommonFUSE(p.AsOrdinaryUser())
	p.Run(0, "--backend", "embedded")
	p.With("KV_BUG=no-fsync").Run(1, "--backend", "embedded")
}
