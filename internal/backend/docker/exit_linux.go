package docker

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"syscall"
	"time"

	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/client"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/backend"
)

// decode reads the engine's status, which is 128+n both for signal n and for an
// exit with that status. Linux 6.15 and later can say which; an init cannot.
func (p *process) decode(ctx context.Context, status int) backend.Exit {
	const signalled, signals = 128, 64
	switch {
	case status > signalled && status <= signalled+signals && (p.service.Init || !p.exited()):
		return backend.Exit{Signal: syscall.Signal(status - signalled)}
	case status != 0 && p.starved(ctx):
		// The kernel killed a child, and its parent gave up.
		return backend.Exit{Signal: syscall.SIGKILL}
	}
	return backend.Exit{Status: status}
}

// exited reports whether the kernel says that the program ended without a signal.
func (p *process) exited() (yes bool) {
	if p.program != nil {
		_ = p.program.WithHandle(func(pidfd uintptr) {
			info := unix.PidfdInfo{Mask: unix.PIDFD_INFO_EXIT}
			yes = unix.IoctlPidfdInfo(int(pidfd), &info) == nil &&
				info.Mask&unix.PIDFD_INFO_EXIT != 0 && syscall.WaitStatus(info.Exit_code).Exited()
		})
	}
	return yes
}

// starved reports whether the container ran out of memory in this life. The
// engine may hear of that after the exit, so if the host has had such a kill, it gets a moment.
func (p *process) starved(ctx context.Context) bool {
	if oomKills() == p.oomKills {
		return false
	}
	// Podman has no event for it.
	if about, err := p.service.backend.engine.Inspect(ctx, p.service.container); err == nil && about.State.OOMKilled {
		return true
	}
	stamp := func(t time.Time) string { return fmt.Sprintf("%d.%09d", t.Unix(), t.Nanosecond()) }
	return p.service.backend.engine.Do(ctx, "reading events", func(ctx context.Context, api *client.Client) error {
		found, ended := api.Events(ctx, events.ListOptions{
			Since: stamp(p.began), Until: stamp(time.Now().Add(time.Second)),
			Filters: filters.NewArgs(filters.Arg("container", p.service.container), filters.Arg("event", string(events.ActionOOM))),
		})
		select {
		case <-found:
			return nil
		case err := <-ended:
			return err
		}
	}) == nil
}

var oomKillsLine = regexp.MustCompile(`oom_kill \d+`)

// oomKills changes whenever the kernel kills a process of the host for want of memory.
func oomKills() string {
	counters, _ := os.ReadFile("/proc/vmstat")
	return string(oomKillsLine.Find(counters))
}
