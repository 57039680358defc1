package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/idmap"
)

// The joiner starts a shim in the user and mount namespaces of a running service. From another user namespace a
// command could not read the service's entries in /proc, nor signal a process that has changed its user.
const joinerName = "thesis-join"

// The joiner has a shim's descriptors, and these: joinStatus gets the command's exit status as one byte, and the
// others are the namespaces.
const joinStatus, joinUsers, joinedMounts = shimInput + 1, shimInput + 2, shimInput + 3

// nestArgument has the joiner make a user namespace for the shim, inside the service's.
const nestArgument = "nest"

// joiner reports how the command ended, and exits when all that it started has ended. It adopts the orphans, since
// a service's pid 1 need not reap them, and would take them for its own.
func joiner() {
	// A signal that is sent to many of the service's processes reaches the command without help.
	signal.Notify(make(chan os.Signal, 1))
	command, err := 0, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	if err == nil {
		command, err = startJoined(0)
	}
	if err != nil {
		fmt.Fprint(os.NewFile(shimErrors, "errors"), "joining the service's namespaces: ", err)
		os.Exit(1)
	}
	_, _ = unix.Close(shimErrors), os.Stdin.Close()
	for {
		var status unix.WaitStatus
		if pid, err := unix.Wait4(-1, &status, unix.WALL, nil); errors.Is(err, unix.ECHILD) {
			os.Exit(0)
		} else if pid == command {
			_, _ = unix.Write(joinStatus, []byte{byte(shellStatus(status))})
			command = 0
		}
	}
}

// The founder starts a shim in a user namespace that exists, as pid 1 of new others. It has the joiner's descriptors
// but the last, and writes to joinStatus the shim's pid, or why there is none.
const founderName = "thesis-found"

func founder() {
	pid, err := startJoined(ownNamespaces)
	if status := os.NewFile(joinStatus, "status"); err != nil {
		fmt.Fprint(status, err)
	} else {
		fmt.Fprint(status, pid)
	}
}

// startJoined starts a shim in the user namespace joinUsers. With further namespaces to make, that is a grandchild,
// and an orphan by the time its pid is returned.
func startJoined(namespaces uintptr) (pid int, err error) {
	unix.CloseOnExec(joinStatus)
	unix.CloseOnExec(joinUsers)
	var reports [2]int
	if err := unix.Pipe2(reports[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	const all = ^uint32(0)
	f := &forked{
		path: &[]byte("/proc/self/exe\x00")[0], args: [2]*byte{&[]byte(shimName + "\x00")[0]},
		header:     unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3},
		caps:       [2]unix.CapUserData{{Effective: all, Permitted: all, Inheritable: all}},
		namespaces: namespaces, reports: uintptr(reports[1]), known: uintptr(len(idmap.AllCapabilities())),
	}
	f.caps[1] = f.caps[0]
	if slices.Contains(os.Args[1:], nestArgument) {
		root, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, err
		}
		defer unix.Close(root)
		f.here, f.ownRoot = &[]byte(".\x00")[0], uintptr(root)
	}
	// Go raises its own limit on open files. Nothing puts that back but an Exec, even one that fails.
	_ = syscall.Exec("", nil, nil)
	child, errno := f.start()
	if errno != 0 {
		return 0, errno
	}
	_ = unix.Close(reports[1])
	reported := os.NewFile(uintptr(reports[0]), "reports")
	defer reported.Close()
	for pid = int(child); binary.Read(reported, binary.NativeEndian, &f.report) == nil; pid = int(f.report) {
		if f.report < 0 {
			return 0, unix.Errno(-f.report)
		}
	}
	if namespaces != 0 {
		_, err = unix.Wait4(int(child), nil, 0, nil)
	}
	return pid, err
}

// forked is all that a child needs between fork and exec. Only there has it the single thread that entering a user
// namespace takes, and syscall.ForkExec cannot be asked to enter one.
type forked struct {
	path   *byte
	args   [2]*byte
	header unix.CapUserHeader
	caps   [2]unix.CapUserData
	// known counts the kernel's capabilities.
	known, namespaces uintptr
	// here is "." if the shim is to be nested, and ownRoot is then the joiner's root folder.
	here    *byte
	ownRoot uintptr
	// report is written to the descriptor reports: the pid of a grandchild, or an errno as a negative number.
	reports uintptr
	report  int32
}

// start returns only in the parent. The child has no runtime: it must not allocate, lock, or grow its stack.
//
//go:nosplit
//go:norace
func (f *forked) start() (pid uintptr, errno syscall.Errno) {
	if pid, _, errno = syscall.RawSyscall(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0); pid != 0 || errno != 0 {
		return pid, errno
	}
	_, _, errno = syscall.RawSyscall(unix.SYS_SETNS, joinUsers, unix.CLONE_NEWUSER, 0)
	if errno == 0 && f.here != nil {
		errno = f.nest()
	}
	if errno == 0 && f.namespaces != 0 {
		pid, _, errno = syscall.RawSyscall(unix.SYS_CLONE, f.namespaces|uintptr(unix.SIGCHLD), 0, 0)
	}
	if errno == 0 && pid == 0 {
		// Whatever fails here, the shim will say that it lacks a capability.
		_, _, _ = syscall.RawSyscall(unix.SYS_SETSID, 0, 0, 0)
		_, _, _ = syscall.RawSyscall(
			unix.SYS_CAPSET, uintptr(unsafe.Pointer(&f.header)), uintptr(unsafe.Pointer(&f.caps)), 0)
		for c := range f.known {
			_, _, _ = syscall.RawSyscall(unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, c)
		}
		_, _, errno = syscall.RawSyscall(
			unix.SYS_EXECVE, uintptr(unsafe.Pointer(f.path)), uintptr(unsafe.Pointer(&f.args)), 0)
	}
	if f.report = int32(pid); errno != 0 {
		f.report = -int32(errno)
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_WRITE, f.reports, uintptr(unsafe.Pointer(&f.report)), unsafe.Sizeof(f.report))
	for {
		_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 1, 0, 0)
	}
}

// nest joins the service's mounts, which it could not do afterwards, and makes a user namespace. It leaves their top
// folder in joinedMounts, and goes back to the joiner's, where the shim and its libraries are.
//
//go:nosplit
//go:norace
func (f *forked) nest() (errno syscall.Errno) {
	var top uintptr
	cwd := unix.AT_FDCWD
	if _, _, errno = syscall.RawSyscall(unix.SYS_SETNS, joinedMounts, unix.CLONE_NEWNS, 0); errno == 0 {
		_, _, errno = syscall.RawSyscall(unix.SYS_UNSHARE, unix.CLONE_NEWUSER, 0, 0)
	}
	if errno == 0 {
		top, _, errno = syscall.RawSyscall(
			unix.SYS_OPENAT, uintptr(cwd), uintptr(unsafe.Pointer(f.here)), unix.O_PATH|unix.O_CLOEXEC)
	}
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(unix.SYS_DUP3, top, joinedMounts, 0)
	}
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(unix.SYS_FCHDIR, f.ownRoot, 0, 0)
	}
	if errno == 0 {
		_, _, errno = syscall.RawSyscall(unix.SYS_CHROOT, uintptr(unsafe.Pointer(f.here)), 0, 0)
	}
	return errno
}

// finishNesting is the shim's part of nest. It makes a user of the service appear as root.
func finishNesting(as user) error {
	defer unix.Close(joinedMounts)
	err := errors.Join(
		os.WriteFile("/proc/self/uid_map", fmt.Appendln(nil, 0, as.UID, 1), 0),
		os.WriteFile("/proc/self/gid_map", fmt.Appendln(nil, 0, as.GID, 1), 0),
		unix.Fchdir(joinedMounts), unix.Chroot("."))
	if err != nil {
		return fmt.Errorf("becoming root in the service: %w", err)
	}
	return nil
}
