package docker

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/system"
)

func TestALimitThatIsNotInTheCgroupIsRefused(t *testing.T) {
	t.Parallel()
	memory, cpus, pids := system.Sandbox{Memory: 8193}, system.Sandbox{NanoCPUs: 5e8}, system.Sandbox{Pids: 9}
	for _, c := range []struct {
		key                    string
		asked                  system.Sandbox
		dir, file, set, notSet string
	}{
		{"mem_limit", memory, "memory/", "memory.limit_in_bytes", "8192\n", "9223372036854771712\n"},
		{"mem_limit", memory, "", "memory.max", "8192\n", "max\n"},
		{"cpus", cpus, "cpu/", "cpu.cfs_quota_us", "50000\n", "-1\n"},
		{"cpus", cpus, "", "cpu.max", "50000 100000\n", "max 100000\n"},
		{"pids_limit", pids, "pids/", "pids.max", "9\n", "2048\n"},
		{"pids_limit", pids, "", "pids.max", "9\n", "max\n"},
	} {
		cgroups := fstest.MapFS{
			c.dir + "cgroup.procs": {Data: []byte("7\n42\n")}, c.dir + c.file: {Data: []byte(c.set)},
		}
		assert.NoError(t, checkCgroups(c.asked, cgroups, 42), c.file)

		cgroups[c.dir+c.file].Data = []byte(c.notSet)
		assert.ErrorContains(t, checkCgroups(c.asked, cgroups, 42), "cannot enforce "+c.key, c.file)
		assert.NoError(t, checkCgroups(system.Sandbox{}, cgroups, 42), "no limit was asked for")
		assert.NoError(t, checkCgroups(c.asked, cgroups, 4), "the cgroup is not the program's")

		delete(cgroups, c.dir+c.file)
		assert.ErrorContains(t, checkCgroups(c.asked, cgroups, 42), "cannot enforce "+c.key, "it has no controller")
	}
}
