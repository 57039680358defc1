// Package limit lowers a resource limit of a set of running processes. It
// changes only soft limits, which takes no privilege to undo and leaves nothing
// on the host.
package limit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// keepEvery bounds how long a new process, or one that raised its own limit, goes free.
const keepEvery = 20 * time.Millisecond

// Resource is something that the kernel limits for each process.
type Resource struct {
	number int
	// use measures a process. Under a limit of what it returns, the process is refused any more.
	use func(pid int) (uint64, error)
	// near is the percentage of the limit from which requests are taken to fail.
	near uint64
}

// The resources. Memory comes in large pieces, so it runs out before its limit is met exactly.
var (
	Memory      = Resource{rlimitData, privateMemory, 90}
	Descriptors = Resource{rlimitNofile, lowestFreeDescriptor, 100}
)

func privateMemory(pid int) (uint64, error) {
	kib, err := status(pid, "VmData")
	// A page less, as the kernel lets a process at its limit use space that it reserved earlier.
	return max(kib<<10, 8192) - 4096, err
}

func lowestFreeDescriptor(pid int) (uint64, error) {
	entries, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
	open := map[string]bool{}
	for _, entry := range entries {
		open[entry.Name()] = true
	}
	var free uint64
	for open[strconv.FormatUint(free, 10)] {
		free++
	}
	return free, err
}

// status returns the first number on a line of a process's status.
func status(pid int, name string) (n uint64, err error) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, found := strings.Cut(string(text), "\n"+name+":")
	if !found {
		return 0, os.ErrProcessDone
	}
	_, err = fmt.Sscan(rest, &n)
	return n, err
}

// Limit is a limit in force.
type Limit struct {
	resource Resource
	pids     func() []int

	mu sync.Mutex
	// allowed is the limit of each process that has its own, and most that of the others.
	allowed map[int]uint64
	most    uint64
	// before has the limits that were replaced, and inherited the first of them.
	before    map[int]uint64
	inherited uint64
	// used and of are the closest that a process was seen to its limit.
	used, of uint64
	failure  error
}

// Impose limits each process that pids lists to most or, if that is 0, to what it uses now.
func Impose(r Resource, most uint64, pids func() []int) (*Limit, error) {
	l := &Limit{resource: r, pids: pids, most: most, allowed: map[int]uint64{}, before: map[int]uint64{}}
	for _, pid := range pids() {
		if use, err := r.use(pid); most == 0 && err == nil {
			l.allowed[pid], l.most = use, max(l.most, use)
		}
	}
	if l.most == 0 {
		return nil, errors.New("it is not running, so what it uses cannot be measured")
	}
	l.enforce()
	return l, l.failure
}

// Keep applies the limit to new processes, and measures them all, until ctx ends.
func (l *Limit) Keep(ctx context.Context) {
	ticker := time.NewTicker(keepEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			l.enforce()
		}
	}
}

func (l *Limit) enforce() {
	pids := l.pids()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, pid := range pids {
		allowed, own := l.allowed[pid]
		if !own {
			allowed = l.most
		}
		// Measured first, since a process may die as soon as it is limited.
		use, gone := l.resource.use(pid)
		soft, err := adjust(pid, l.resource.number, func(soft uint64) uint64 {
			if soft > allowed {
				l.before[pid] = soft
				if l.inherited == 0 {
					l.inherited = soft
				}
			}
			return min(soft, allowed)
		})
		if _, lowered := l.before[pid]; own && lowered {
			use = max(use, allowed)
		}
		if err != nil && !errors.Is(err, os.ErrProcessDone) {
			l.failure = err
		} else if err == nil && gone == nil && l.inherited != 0 &&
			float64(use)*float64(l.of) >= float64(l.used)*float64(soft) {
			l.used, l.of = use, soft
		}
	}
}

// Reached returns a use that was measured at or near the limit that was read
// back with it, or says how far off the processes stayed.
func (l *Limit) Reached() (used, allowed uint64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.failure != nil:
		return 0, 0, l.failure
	case l.of == 0:
		return 0, 0, errors.New("no process had a higher limit to lower")
	case l.used*100 < l.of*l.resource.near:
		return 0, 0, fmt.Errorf("no process was seen to use more than %d of the %d allowed", l.used, l.of)
	}
	return l.used, l.of, nil
}

// Lift restores the limits, once Keep has returned. It looks again until it
// finds no new process, since one may inherit the limit meanwhile.
func (l *Limit) Lift() (err error) {
	imposed := []uint64{l.most}
	for _, allowed := range l.allowed {
		imposed = append(imposed, allowed)
	}
	seen := map[int]bool{}
	for again := l.inherited != 0; again; {
		again = false
		for _, pid := range l.pids() {
			if seen[pid] {
				continue
			}
			seen[pid] = true
			_, failed := adjust(pid, l.resource.number, func(soft uint64) uint64 {
				if !slices.Contains(imposed, soft) {
					return soft
				}
				again = true
				if before, ok := l.before[pid]; ok {
					return before
				}
				return l.inherited
			})
			if !errors.Is(failed, os.ErrProcessDone) {
				err = errors.Join(err, failed)
			}
		}
	}
	return err
}
