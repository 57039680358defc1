package idmap

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child"
)

// Start is child.Start for a command made by child.Self. Its role begins as root with every capability over the
// Map's ids, in a new user namespace unless Kind is Root, and dies with the caller. cmd.SysProcAttr may ask for
// further namespaces.
func (m Map) Start(cmd *exec.Cmd) (wait func() error, err error) { return m.start(cmd, true) }

// heldVariable names the descriptor on which a child hears that it has its ids.
const heldVariable = "THESIS_AWAIT_IDS"

// A child waits here, and not in child.Play, so that try works in a program that plays no role.
func init() {
	fd, err := strconv.Atoi(os.Getenv(heldVariable))
	if err != nil {
		return
	}
	held := os.NewFile(uintptr(fd), "held")
	if n, _ := held.Read(make([]byte, 1)); n == 0 {
		os.Exit(1)
	}
	_, _ = held.Close(), os.Unsetenv(heldVariable)
}

// try gives the ids to a child that does nothing.
func (m Map) try() error {
	wait, err := m.start(exec.CommandContext(context.Background(), "/proc/self/exe"), false)
	if err == nil {
		_ = wait()
	}
	return err
}

// start kills the child once it has its ids, unless it is to run.
func (m Map) start(cmd *exec.Cmd, run bool) (wait func() error, err error) {
	attr := *cmp.Or(cmd.SysProcAttr, &syscall.SysProcAttr{})
	cmd.SysProcAttr, attr.Pdeathsig = &attr, unix.SIGKILL
	attr.UidMappings, attr.GidMappings = nil, nil
	attr.Cloneflags |= unix.CLONE_NEWUSER
	switch m.Kind {
	case Root:
		attr.Cloneflags &^= unix.CLONE_NEWUSER
		return child.Start(cmd)
	case Single:
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
		return child.Start(cmd)
	case Range:
	}
	// The child is not root yet when it runs this program, and would lose its capabilities there. To regain them by
	// a second exec would clear its death signal.
	attr.AmbientCaps = AllCapabilities()
	held, release, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer held.Close()
	defer release.Close()
	cmd.Env = append(cmd.Environ(), fmt.Sprint(heldVariable, "=", 3+len(cmd.ExtraFiles)))
	cmd.ExtraFiles = append(cmd.ExtraFiles, held)
	if wait, err = child.Start(cmd); err != nil {
		return nil, fmt.Errorf("making a user namespace: %w", err)
	}
	pid, gids := cmd.Process.Pid, make(chan error)
	go func() { gids <- writeMap(m.helpers[1], pid, "gid_map", m.gids) }()
	if err = cmp.Or(writeMap(m.helpers[0], pid, "uid_map", m.uids), <-gids); err == nil && run {
		_, err = release.Write([]byte{1})
	}
	if err != nil || !run {
		_ = cmd.Process.Kill()
	}
	if err != nil {
		_ = wait()
		return nil, err
	}
	return wait, nil
}

// AllCapabilities lists those that the kernel knows.
func AllCapabilities() (all []uintptr) {
	for c := uintptr(0); unix.Prctl(unix.PR_CAPBSET_READ, c, 0, 0, 0) == nil; c++ {
		all = append(all, c)
	}
	return all
}

// helperError is what newuidmap or newgidmap said.
type helperError string

func (e helperError) Error() string { return string(e) }

// writeMap numbers spans from 0 on, in the user namespace of a process. helper may be empty.
func writeMap(helper string, pid int, file string, spans []Span) error {
	var lines string
	for i, s := range spans {
		lines += fmt.Sprintln(count(spans[:i]), s.First, s.Count)
	}
	if helper == "" {
		return os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, file), []byte(lines), 0)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, helper, strings.Fields(fmt.Sprintln(pid, lines))...)
	// Out of the terminal's reach: an interrupt is the caller's to handle.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if said, err := cmd.CombinedOutput(); err != nil {
		first, _, _ := strings.Cut(string(said), "\n")
		return helperError(cmp.Or(first, filepath.Base(helper)+": "+err.Error()))
	}
	return nil
}
