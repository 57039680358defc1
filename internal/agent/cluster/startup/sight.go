package startup

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/child/procfs"
)

// How long a service must stay as it is to count as started. The more it seems to lack, the longer that is.
const (
	whenServing = 250 * time.Millisecond
	whenUnsure  = 3 * time.Second
	whenLacking = 5 * time.Second
	never       = time.Duration(math.MaxInt64)
)

// sight is what one look at a service shows.
type sight struct {
	// shape changes when its programs or their listeners do.
	shape string
	// needs is for how long that shape must last, leaving out the looks at which it is busy.
	needs time.Duration
	busy  bool
	doubt string
	// temporary says that its entrypoint is at work beside a server that no other service can reach.
	temporary bool
}

func (s Service) see(processes []procfs.Process) sight {
	seen := s.seeProcesses(processes)
	if s.Pace.SlowStart {
		seen.needs, seen.doubt = never, "it is marked slow_start"
	}
	return seen
}

func (s Service) seeProcesses(processes []procfs.Process) sight {
	if len(processes) == 0 {
		return sight{}
	}
	t := newTree(processes, s)
	ports, listens := reachable(processes)
	missing := slices.IndexFunc(s.Ports, func(port int) bool { return !slices.Contains(ports, port) })
	seen := sight{
		shape: fmt.Sprint(t.shape, ports, listens),
		busy:  slices.ContainsFunc(processes, func(p procfs.Process) bool { return p.Busy }),
		needs: whenServing, doubt: "its processes were still busy or changing",
	}
	local := listens && len(ports) == 0
	switch {
	case t.atWork():
		seen.needs, seen.doubt, seen.temporary = never, "its entrypoint had not handed over to one program", local
	case len(t.programs) == 0:
		// It only stays alive, and so will never listen.
	case local && t.underShell && missing >= 0:
		seen.needs, seen.doubt = never, "it listened only on loopback or on a Unix socket, under a script"
	case local && !t.underShell && s.Unneeded:
		// No other server can follow it, and nothing waits to reach it.
	case local:
		seen.needs, seen.doubt = whenLacking, "it listened only on loopback or on a Unix socket"
	case missing >= 0 && !listens:
		seen.needs, seen.doubt = whenLacking, fmt.Sprintf("it did not listen on port %d", s.Ports[missing])
	case missing >= 0:
		seen.needs, seen.doubt = whenUnsure, fmt.Sprintf("it did not listen on port %d", s.Ports[missing])
	case !listens:
		seen.needs, seen.doubt = whenUnsure, "it did not listen on any port"
	case len(s.Ports) > 0:
		// It has all that it declared, so its work is no sign of starting.
		seen.busy = false
	}
	return seen
}

// reachable returns the ports on which other services can reach some processes, and whether those listen at all.
func reachable(processes []procfs.Process) (ports []int, listens bool) {
	var all []netip.AddrPort
	for _, p := range processes {
		all = append(all, p.Listens...)
	}
	for _, address := range all {
		if address.IsValid() && !address.Addr().IsLoopback() {
			ports = append(ports, int(address.Port()))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), len(all) > 0
}
