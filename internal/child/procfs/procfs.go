// Package procfs reads what /proc says of a service's processes.
package procfs

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

// Tree lists a process and all its descendants. Under pid 1 of a namespace that
// is every process that it started, since orphans return to it.
func Tree(root int) ([]int, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	children := map[int][]int{}
	alive := false
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if fields := stat(fmt.Sprintf("/proc/%d/stat", pid)); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
			alive = alive || pid == root
		}
	}
	if !alive {
		return nil, os.ErrProcessDone
	}
	tree := []int{root}
	for i := 0; i < len(tree); i++ {
		tree = slices.Concat(tree, children[tree[i]])
	}
	return tree, nil
}

// ThreadStates returns the state letter of each thread of a process.
func ThreadStates(pid int) []byte {
	var states []byte
	paths, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	for _, path := range paths {
		if fields := stat(path); len(fields) > 0 {
			states = append(states, fields[0][0])
		}
	}
	return states
}

// stat returns the fields after the command's name, or none if the task is gone.
func stat(path string) [][]byte {
	data, _ := os.ReadFile(path)
	return bytes.Fields(data[bytes.LastIndexByte(data, ')')+1:])
}
