package procfs

import "fmt"

// Started returns when a process began, in ticks since boot, which tells it from
// a later one with the same pid. It is empty if the process has ended.
func Started(pid int) string {
	const startTime = 19
	fields := stat(fmt.Sprintf("/proc/%d/stat", pid))
	if len(fields) <= startTime || string(fields[0]) == "Z" {
		return ""
	}
	return string(fields[startTime])
}
