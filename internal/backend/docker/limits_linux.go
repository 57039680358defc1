package docker

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
)

// checkLimits refuses a container whose cgroup lacks one of its limits: some engines drop one without a word.
// It looks at the cgroups that the container is shown, and only at one that holds the program.
func checkLimits(asked system.Sandbox, pid int) error {
	return checkCgroups(asked, os.DirFS(fmt.Sprintf("/proc/%d/root/sys/fs/cgroup", pid)), pid)
}

func checkCgroups(asked system.Sandbox, cgroups fs.FS, pid int) error {
	for _, limit := range []struct {
		key   string
		asked int64
		// controller and v1 are a folder and its file under cgroup v1, and v2 is a file at the top.
		controller, v1, v2 string
		// exact is false where the file's number is in another unit.
		exact bool
	}{
		{"mem_limit", asked.Memory, "memory", "memory.limit_in_bytes", "memory.max", true},
		{"cpus", asked.NanoCPUs, "cpu", "cpu.cfs_quota_us", "cpu.max", false},
		{"cpu_quota", asked.CPUQuota, "cpu", "cpu.cfs_quota_us", "cpu.max", true},
		{"pids_limit", asked.Pids, "pids", "pids.max", "pids.max", true},
	} {
		if limit.asked <= 0 {
			continue
		}
		for dir, file := range map[string]string{limit.controller + "/": limit.v1, "": limit.v2} {
			text, err := fs.ReadFile(cgroups, dir+file)
			first, _, _ := strings.Cut(strings.TrimSpace(string(text)), " ")
			value, _ := strconv.ParseInt(first, 10, 64)
			inForce := value > 0 && (!limit.exact || value <= limit.asked)
			// Asked last, since the files also vanish when the program ends.
			if !inForce && (err == nil || errors.Is(err, fs.ErrNotExist)) && holds(cgroups, dir, pid) {
				return engine.CannotEnforce(limit.key, "the container's cgroup has no such limit in "+file)
			}
		}
	}
	return nil
}

func holds(cgroups fs.FS, dir string, pid int) bool {
	pids, _ := fs.ReadFile(cgroups, dir+"cgroup.procs")
	return slices.Contains(strings.Fields(string(pids)), strconv.Itoa(pid))
}
