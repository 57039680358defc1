package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/system"
)

// idCall is a system call by which root takes on ids, or gives them to a file.
type idCall struct {
	name   string
	number uint32
	// ids has a letter for each argument: u for a uid, g for a gid, and - for another.
	ids   string
	needs system.Capabilities
}

// idCalls lists those of this architecture, which is 0 if they are not known.
func idCalls() (architecture uint32, calls []idCall) {
	const setUID, setGID, chown = 1 << unix.CAP_SETUID, 1 << unix.CAP_SETGID, 1 << unix.CAP_CHOWN
	calls = []idCall{
		{"setuid", unix.SYS_SETUID, "u", setUID}, {"setgid", unix.SYS_SETGID, "g", setGID},
		{"setreuid", unix.SYS_SETREUID, "uu", setUID}, {"setregid", unix.SYS_SETREGID, "gg", setGID},
		{"setresuid", unix.SYS_SETRESUID, "uuu", setUID}, {"setresgid", unix.SYS_SETRESGID, "ggg", setGID},
		{"setfsuid", unix.SYS_SETFSUID, "u", setUID}, {"setfsgid", unix.SYS_SETFSGID, "g", setGID},
		{"fchown", unix.SYS_FCHOWN, "-ug", chown}, {"fchownat", unix.SYS_FCHOWNAT, "--ug", chown},
		// With a single gid, this one fails whatever it names.
		{"setgroups", unix.SYS_SETGROUPS, "", setGID},
	}
	switch runtime.GOARCH {
	case "amd64":
		return unix.AUDIT_ARCH_X86_64,
			append(calls, idCall{"chown", 92, "-ug", chown}, idCall{"lchown", 94, "-ug", chown})
	case "arm64":
		return unix.AUDIT_ARCH_AARCH64, calls
	}
	return 0, nil
}

// idFilter holds up the calls that must fail for want of another id, and that Docker would allow with these rights.
// One that can succeed is never held, since a signal could then interrupt it.
func (r rights) idFilter() []unix.SockFilter {
	const numberAt, architectureAt, argumentsAt, unchanged = 0, 4, 16, math.MaxUint32
	load := func(at int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(at)}
	}
	skip := func(value uint32, ifSo, ifNot int) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: value, Jt: uint8(ifSo), Jf: uint8(ifNot)}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}
	hold := unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF}
	own := map[rune]int{'u': r.Account.UID, 'g': r.Account.GID}
	architecture, calls := idCalls()
	filter := []unix.SockFilter{load(architectureAt), skip(architecture, 1, 0), allow, load(numberAt)}
	for _, call := range calls {
		var checks []unix.SockFilter
		for i, kind := range call.ids {
			if id, isID := own[kind]; isID {
				checks = append(checks, load(argumentsAt+8*i), skip(uint32(id), 2, 0), skip(unchanged, 1, 0), hold)
			}
		}
		if checks == nil {
			checks = append(checks, hold)
		}
		if r.Capabilities&call.needs != 0 {
			filter = slices.Concat(filter, []unix.SockFilter{skip(call.number, 0, len(checks)+1)}, checks,
				[]unix.SockFilter{allow})
		}
	}
	return append(filter, allow)
}

// watchIDCalls puts idFilter on the calling thread and all that it starts, and sends its listener to the agent.
// It does nothing where the kernel gives no listener, as in a container whose manager has one.
func (r rights) watchIDCalls() error {
	filter := r.idFilter()
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if architecture, _ := idCalls(); architecture == 0 {
		return nil
	}
	// Without SPEC_ALLOW, older kernels slow a filtered program down.
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER,
		unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return nil
	}
	defer unix.Close(int(listener))
	return unix.Sendmsg(shimErrors, []byte{0}, unix.UnixRights(int(listener)), nil, 0)
}

// heldCall is the kernel's struct seccomp_notif.
type heldCall struct {
	id                   uint64
	thread, _, number, _ uint32
	_                    uint64
	arguments            [6]uint64
}

// answerIDCalls tells of each call that is held, and then lets the kernel go on with it, so nothing is faked.
// It returns when no process has the filter.
func answerIDCalls(listener int, tell func(call string)) {
	defer unix.Close(listener)
	ask := func(request uintptr, argument unsafe.Pointer) bool {
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(argument))
		return errno == 0
	}
	for {
		waiting := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(waiting, -1); errors.Is(err, unix.EINTR) || waiting[0].Revents == unix.POLLERR {
			// A signal to the agent gives either.
			continue
		} else if waiting[0].Revents&unix.POLLIN == 0 {
			return
		}
		// Both requests fail if a signal has reached the caller meanwhile.
		var held heldCall
		if ask(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&held)) {
			tell(held.describe())
			answer := struct {
				id, _    uint64
				_, flags uint32
			}{id: held.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
			ask(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
		}
	}
}

// describe gives the call with its ids, and who made it.
func (h heldCall) describe() string {
	_, calls := idCalls()
	call := calls[slices.IndexFunc(calls, func(c idCall) bool { return c.number == h.number })]
	var ids []string
	for i, kind := range call.ids {
		if kind != '-' {
			ids = append(ids, fmt.Sprint(int32(h.arguments[i])))
		}
	}
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", h.thread))
	return fmt.Sprintf("%s(%s) by %q", call.name, strings.Join(ids, ", "), bytes.TrimSpace(name))
}
