package cluster

import (
	"slices"
	"time"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/pkg/schema"
)

// programExitWait is how long a node's program has to exit after its server, and so show how that ended.
const programExitWait = 2 * time.Second

// watchServer keeps a script or a supervisor from hiding the end of the process
// that listens on the node's port. Only a parent learns how a process ended, so
// this cannot tell a crash from a restart, and proves no violation.
func (m *Member) watchServer(in *instance) {
	if in == nil || m.port == 0 || m.Spec.Supervisor {
		return
	}
	server, isProgram := m.findServer(in)
	m.cluster.waiters.Go(func() {
		for wait := pollEvery; !isProgram && in.runsFor(wait); {
			was := server
			if was.Pid != 0 && !was.Ended() {
				wait = pollEvery
				continue
			}
			// A daemon may leave its socket to a child.
			if server, isProgram = m.findServer(in); was.Pid != 0 && was.Socket != server.Socket && !m.mayEnd(in) {
				// If the program does exit, that is the first cause.
				if !in.runsFor(programExitWait) && in.exit.Cause == schema.CauseRestart {
					return
				}
				m.abort(schema.NodeHiddenExit.Reason(
					"the process that listened on port %d of %s ended, and the program that started it went on",
					m.port, m.Spec.Name))
				return
			}
			// Looking is costly, and a node need not listen on TCP at all.
			wait = min(wait+wait/4, time.Second)
		}
	})
}

func (m *Member) findServer(in *instance) (server procfs.Listener, isProgram bool) {
	pids, _ := in.process.Pids()
	server = procfs.FindListener(pids, m.port)
	return server, server.Pid != 0 && server.Pid == pids[0]
}

// mayEnd reports whether a fault or the teardown would explain the end of one of an instance's processes.
func (m *Member) mayEnd(in *instance) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return in.sent != 0 || m.cluster.closing.Load() ||
		slices.ContainsFunc(m.excuses, func(e *Excuse) bool { return !e.expired && e.Fair() })
}

// runsFor reports whether d passed before the instance ended.
func (in *instance) runsFor(d time.Duration) bool {
	select {
	case <-in.ended:
		return false
	case <-time.After(d):
		return true
	}
}
