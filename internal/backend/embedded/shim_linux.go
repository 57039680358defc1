package embedded

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/system"
)

// The shim starts a service. Only a process inside the new pid namespace can mount its /proc.
const shimName = "thesis-shim"

var roles = []child.Role{{Name: shimName, Main: shim}, {Name: joinerName, Main: joiner}}

// rootCaps are what a service that runs as root keeps, in its own user namespace.
var rootCaps = []uintptr{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL,
	unix.CAP_SETGID, unix.CAP_SETUID,
}

// launch is what the shim reads on stdin. It reports a failure on shimErrors,
// which closes without a word when the program runs.
type launch struct {
	Root, Hostname, Dir string
	// Program is what runs. Command is its arguments, from its own name on.
	Program               string
	Command, Env          []string
	Ulimits               []system.Ulimit
	ReadOnly, Init, Input bool
	// Joined says that the shim starts in the namespaces of a running service, which are ready for use.
	Joined bool
}

// shimInput, if the launch has Input, becomes the program's stdin.
const shimErrors, shimInput = 3, 4

// spawn returns once program runs as pid 1 of new namespaces, in the service's view and network.
// If before is not nil, it is given the shim's pid first.
func (s *service) spawn(
	program string, command []string, init bool, output io.Writer, before func(pid int) error,
) (*exec.Cmd, error) {
	l := launch{
		Root: s.view.root, Hostname: s.Hostname, Dir: s.WorkingDir, Program: program, Command: command, Env: s.Env,
		Ulimits: s.Ulimits, ReadOnly: s.ReadOnly, Init: init, Input: s.stdin != nil,
	}
	cmd := newShim(shimName, cmp.Or(s.stdout, output), output, s.stdin)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWUTS | unix.CLONE_NEWIPC,
		UidMappings: idMap(s.user.uid), GidMappings: idMap(s.user.gid), GidMappingsEnableSetgroups: hasEveryID(),
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_SETPCAP},
		Setsid:      true,
	}
	return cmd, l.send(cmd, func() error { return netns.Do(s.ns, cmd.Start) }, before)
}

// newShim prepares a shim or a joiner. files are its descriptors from shimInput on, and may be nil.
func newShim(role string, stdout, stderr io.Writer, files ...*os.File) *exec.Cmd {
	cmd := child.Self(context.Background(), role)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{}, stdout, stderr
	cmd.ExtraFiles = append([]*os.File{nil}, files...)
	return cmd
}

// send calls start, and returns once the shim that it started runs the program.
func (l launch) send(cmd *exec.Cmd, start func() error, before func(pid int) error) error {
	request, err := json.Marshal(l)
	if err != nil {
		return err
	}
	failures, report, err := os.Pipe()
	if err != nil {
		return err
	}
	defer failures.Close()
	defer report.Close()
	// The shim waits for its request.
	ask, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	defer ask.Close()
	cmd.ExtraFiles[0] = report
	err = start()
	_ = report.Close()
	if err != nil {
		return fmt.Errorf("making the service's namespaces: %w", err)
	}
	if before != nil {
		err = before(cmd.Process.Pid)
	}
	if err == nil {
		_, err = ask.Write(request)
	}
	_ = ask.Close()
	if failure, _ := io.ReadAll(failures); err != nil || len(failure) > 0 {
		_ = cmd.Wait()
		return cmp.Or(err, errors.New(string(failure)))
	}
	return nil
}

// shim becomes the program that the agent asks for, or exits with status 1.
func shim() {
	// Capabilities belong to a thread, and must be dropped by the one that calls exec.
	runtime.LockOSThread()
	unix.CloseOnExec(shimErrors)
	var l launch
	err := json.NewDecoder(os.Stdin).Decode(&l)
	if err == nil && l.Input {
		err = errors.Join(unix.Dup3(shimInput, 0, 0), unix.Close(shimInput))
	}
	if err == nil && !l.Joined {
		err = l.prepare()
	}
	if err == nil {
		err = l.enter()
	}
	if err == nil && !l.Input {
		err = readFromNull()
	}
	if err == nil {
		err = l.exec()
	}
	fmt.Fprint(os.NewFile(shimErrors, "errors"), err)
	os.Exit(1)
}

func (l launch) enter() error {
	if err := errors.Join(unix.Chroot(l.Root), unix.Chdir(l.Dir)); err != nil {
		return fmt.Errorf("entering %s: %w", l.Dir, err)
	}
	return dropCapabilities()
}

// readFromNull replaces the pipe of the request, since a program may take a pipe on stdin for input to work on.
func readFromNull() error {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening %s: %w", os.DevNull, err)
	}
	return unix.Dup3(null, 0, 0)
}

// prepare makes new namespaces ready for use.
func (l launch) prepare() error {
	if l.ReadOnly {
		if err := protectRoot(l.Root); err != nil {
			return fmt.Errorf("making the root folder read-only: %w", err)
		}
	}
	proc := filepath.Join(l.Root, "proc")
	if err := netns.MountProc(proc); err != nil {
		return err
	}
	// The kernel lets the host's root write these, whatever its capabilities.
	for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus", "fs"} {
		path := filepath.Join(proc, name)
		if err := bindMount(path, path, true); err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("protecting /proc/%s: %w", name, err)
		}
	}
	if err := unix.Sethostname([]byte(l.Hostname)); err != nil {
		return fmt.Errorf("setting the host name: %w", err)
	}
	return nil
}

func dropCapabilities() error {
	for c := uintptr(0); ; c++ {
		if slices.Contains(rootCaps, c) {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break
		} else if err != nil {
			return fmt.Errorf("dropping capabilities: %w", err)
		}
	}
	// This also empties the inheritable and ambient sets.
	var none [2]unix.CapUserData
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	if err := unix.Capget(&header, &none[0]); err != nil {
		return err
	}
	none[0].Inheritable, none[1].Inheritable = 0, 0
	return unix.Capset(&header, &none[0])
}

func (l launch) exec() error {
	for _, entry := range l.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok {
			_ = os.Setenv("PATH", path)
		}
	}
	path, err := exec.LookPath(l.Program)
	if err != nil {
		return err
	}
	if err := setUlimits(l.Ulimits); err != nil {
		return err
	}
	if l.Init {
		return fmt.Errorf("running %s: %w", path, l.supervise(path))
	}
	return fmt.Errorf("running %s: %w", path, syscall.Exec(path, l.Command, l.Env))
}
