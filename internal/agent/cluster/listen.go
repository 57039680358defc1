package cluster

import (
	"bytes"
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// lookEvery spaces the looks at a service that is starting. Each reads all of /proc.
const lookEvery = 50 * time.Millisecond

// activity is what a service's processes are seen to do at one moment.
type activity struct {
	// ports are the TCP ports on which it listens, sorted. Those in open are the ones at which other services can reach
	// its network namespace, whoever listens: a service may declare a port that its sidecar serves.
	ports, open []int
	// busy says that one of its threads runs, or waits for a processor or a disk.
	busy bool
	// placeholder says that its program does nothing but keep it alive.
	placeholder bool
}

// placeholders are the programs that keep a service alive for others to run commands in.
var placeholders = []string{"sleep", "tail", "cat"}

func (m *Member) look() (a activity, running bool) {
	process := m.Process()
	if process == nil {
		return a, false
	}
	pids, err := process.Pids()
	if len(pids) == 0 {
		return activity{placeholder: true}, err == nil
	}
	if a.ports, a.open = portsOf(procfs.ListeningOn(pids[0])); m.sharesNetwork() {
		a.ports, _ = portsOf(procfs.ListenedOnBy(pids))
	}
	a.busy = slices.ContainsFunc(pids, func(pid int) bool { return bytes.ContainsAny(procfs.ThreadStates(pid), "RD") })
	if m.Spec.Init {
		pids = pids[1:]
	}
	if len(pids) == 1 {
		name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pids[0]))
		a.placeholder = slices.Contains(placeholders, strings.TrimSpace(string(name)))
	}
	return a, true
}

func (m *Member) sharesNetwork() bool {
	return slices.ContainsFunc(m.cluster.Members, func(other *Member) bool {
		return other != m && other.Spec.Network() == m.Spec.Network()
	})
}

// portsOf leaves out the world's DNS server.
func portsOf(addresses []netip.AddrPort) (ports, open []int) {
	for _, address := range addresses {
		if address.Addr() == system.NameServer {
			continue
		}
		if ports = append(ports, int(address.Port())); !address.Addr().IsLoopback() {
			open = append(open, int(address.Port()))
		}
	}
	slices.Sort(ports)
	return slices.Compact(ports), open
}

// Without returns those of some ports that are not among others.
func Without(ports, others []int) []int {
	return slices.DeleteFunc(slices.Clone(ports), func(port int) bool { return slices.Contains(others, port) })
}

// Among returns those of some ports that are among others.
func Among(ports, others []int) []int { return Without(ports, Without(ports, others)) }

// settleTime is how long a service must have been idle, with the same ports, to count as started. The more it seems
// to lack, the longer that is; but it is never endless, since a port may be declared for a debugger.
func settleTime(svc system.Service, a activity) time.Duration {
	declares, listens := len(svc.Ports) > 0, len(a.ports) > 0
	switch {
	case svc.Health != nil, a.placeholder, declares && len(Without(svc.Ports, a.open)) == 0:
		return 0
	case listens && !declares:
		return 500 * time.Millisecond
	case listens, !declares:
		return 3 * time.Second
	}
	return 15 * time.Second
}

// AwaitSettled returns when a service that no client probes seems to have started. It waits no longer than patience
// for one that stays busy.
func (m *Member) AwaitSettled(ctx context.Context, patience time.Duration) error {
	return m.awaitSettled(ctx, patience, 0)
}

// awaitSettled also returns once the service can be reached at a port, unless that is 0.
func (m *Member) awaitSettled(ctx context.Context, patience time.Duration, port int) error {
	var idle, waited time.Duration
	var ports []int
	for ; ; waited += lookEvery {
		a, running := m.look()
		if !running || !slices.Equal(a.ports, ports) {
			idle, ports = 0, a.ports
		} else if !a.busy {
			idle += lookEvery
		}
		if running && (slices.Contains(a.open, port) || idle >= settleTime(m.Current(), a) || waited >= patience) {
			return nil
		}
		if !Sleep(ctx, lookEvery) {
			return schema.WorldNotReady.Reason("%s was still starting", m.Spec.Name).At(m.Spec.Name).
				Try("give it a healthcheck, or raise timeouts.boot")
		}
	}
}

// Ports returns the TCP ports on which a service listens now, sorted.
func (m *Member) Ports() []int {
	a, _ := m.look()
	return a.ports
}

// Listening returns Ports, and those of them that are not on loopback alone.
func (m *Member) Listening() (ports, open []int) {
	a, _ := m.look()
	return a.ports, Among(a.ports, a.open)
}

// firstEphemeralPort is where the ports begin that the kernel hands out, and which differ after a restart.
const firstEphemeralPort = 32768

// FixedPorts takes from some ports of the service those that the kernel may have chosen.
func (m *Member) FixedPorts(ports []int) []int {
	return slices.DeleteFunc(ports, func(port int) bool {
		return port >= firstEphemeralPort && !slices.Contains(m.Spec.Ports, port)
	})
}

// NoteListening is for a fault after which the service starts with other code or other files, and so may never
// get as far as it had. See AwaitListeningAgain.
func (m *Member) NoteListening() {
	if ports, open := m.Listening(); m.port == 0 && len(m.FixedPorts(ports)) > 0 {
		m.listened.Store(&activity{open: m.FixedPorts(open)})
	}
}

// AwaitListeningAgain waits for a service that NoteListening saw listening, and that neither a client nor a health
// check asks. Any port will do, since another version may have others.
func (m *Member) AwaitListeningAgain(ctx context.Context) error {
	return Until(ctx, func() error {
		was := m.listened.Load()
		if was == nil || m.Current().Health != nil {
			return nil
		}
		if lack := was.lackOf(m.Listening()); lack != "" {
			return fmt.Errorf("%s %s", m.Spec.Name, lack)
		}
		return nil
	})
}

// lackOf says how a service that listens on some ports has got less far than it had, or "".
func (a activity) lackOf(ports, open []int) string {
	switch {
	case len(ports) == 0:
		return "listens on no port, though it did before"
	case len(open) == 0 && len(a.open) > 0:
		return "listens only on loopback, though others could reach it before"
	}
	return ""
}

// HoldsSocket reports whether a service has a TCP or UDP socket open now.
func (m *Member) HoldsSocket() bool {
	process := m.Process()
	if process == nil {
		return false
	}
	pids, _ := process.Pids()
	return slices.ContainsFunc(pids, procfs.HoldsIPSocket)
}

// ReadinessIsGuessed reports whether a service does some work, and has no health check to say when it can.
func (m *Member) ReadinessIsGuessed() bool {
	if m.Spec.Health != nil {
		return false
	}
	a, _ := m.look()
	return !a.placeholder
}

// WatchPorts returns a Ports that is cheaper to call often, from one goroutine at a time.
func (m *Member) WatchPorts() func() []int {
	if m.sharesNetwork() {
		return m.Ports
	}
	var known backend.Process
	var pids []int
	return func() (ports []int) {
		process := m.Process()
		if process == nil {
			return nil
		} else if process != known || len(pids) == 0 {
			known = process
			pids, _ = process.Pids()
		}
		if len(pids) > 0 {
			ports, _ = portsOf(procfs.ListeningOn(pids[0]))
		}
		return ports
	}
}

// AwaitListening waits for a running node to listen on its port, as one that was just started has yet to.
func (m *Member) AwaitListening(ctx context.Context) error {
	return Until(ctx, func() error {
		if m.port == 0 || m.Process() == nil {
			return nil
		}
		if a, _ := m.look(); !slices.Contains(a.open, m.port) {
			return fmt.Errorf("%s does not listen on port %d", m.Spec.Name, m.port)
		}
		return nil
	})
}
