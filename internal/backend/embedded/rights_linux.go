package embedded

import (
	"errors"
	"fmt"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/system"
)

// What root may do by default, in the service's own user namespace. An image has Docker's set.
const (
	programCapabilities system.Capabilities = 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER |
		1<<unix.CAP_FSETID | 1<<unix.CAP_KILL | 1<<unix.CAP_SETGID | 1<<unix.CAP_SETUID
	imageCapabilities = programCapabilities | 1<<unix.CAP_SETPCAP | 1<<unix.CAP_NET_BIND_SERVICE |
		1<<unix.CAP_NET_RAW | 1<<unix.CAP_SYS_CHROOT | 1<<unix.CAP_MKNOD | 1<<unix.CAP_AUDIT_WRITE | 1<<unix.CAP_SETFCAP
)

// rights are who a program runs as, and what it may do.
type rights struct {
	Account         account
	Capabilities    system.Capabilities
	NoNewPrivileges bool
}

func rightsOf(svc system.Service, as account) rights {
	defaults := programCapabilities
	if svc.FromImage() {
		defaults = imageCapabilities
	}
	return rights{as, svc.Capabilities(defaults), svc.NoNewPrivileges()}
}

// take gives up all else that the shim has. It must be called on the thread that runs the program.
func (r rights) take() error {
	for c := uintptr(0); ; c++ {
		if r.Capabilities&(1<<c) != 0 {
			continue
		}
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, c, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			break
		} else if err != nil {
			return fmt.Errorf("dropping capabilities: %w", err)
		}
	}
	if err := r.Account.become(); err != nil {
		return fmt.Errorf("becoming the user %d:%d: %w", r.Account.UID, r.Account.GID, err)
	}
	// Root regains its own when it runs a program. Its stand-in needs them as ambient ones, which it has so far.
	var held, inherited system.Capabilities
	if r.Account.ForRoot {
		held, inherited = r.Capabilities, r.Capabilities
	} else if r.Account.UID == 0 {
		held = r.Capabilities
	}
	if err := setCapabilities(held, inherited); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	if r.NoNewPrivileges {
		return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	}
	return nil
}

func (a account) become() error {
	if a.Groups != nil {
		if err := syscall.Setgroups(a.Groups); err != nil {
			return err
		}
	}
	if !a.Real {
		return nil
	}
	for fd := range 3 {
		// So that any user can open /dev/stdout.
		var about unix.Stat_t
		if unix.Fstat(fd, &about) == nil && about.Mode&unix.S_IFMT == unix.S_IFIFO {
			_ = unix.Fchmod(fd, 0o666)
		}
	}
	// A change of user would hide an init's entries in /proc from its own service.
	return errors.Join(syscall.Setgid(a.GID), syscall.Setuid(a.UID), unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0))
}

// setCapabilities also takes all that is not inherited out of the ambient set. An init keeps its other threads, so
// they are changed too, unless cgo rules that out.
func setCapabilities(held, inherited system.Capabilities) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	for i := range sets {
		half := uint32(held >> (32 * i))
		sets[i] = unix.CapUserData{Effective: half, Permitted: half, Inheritable: uint32(inherited >> (32 * i))}
	}
	_, _, errno := syscall.AllThreadsSyscall(
		unix.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)
	if errno != 0 {
		return unix.Capset(&header, &sets[0])
	}
	return nil
}
