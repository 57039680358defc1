package clock

import (
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// The kernel takes a filter from a thread that has CAP_SYS_ADMIN, or else has set no_new_privs, after which
// setuid and setgid bits and file capabilities do nothing.

// filterAt returns the filter as the kernel wants it, for a place in memory.
func filterAt(address uint64) []byte {
	const headerSize = 16
	return append(encode([]uint64{uint64(len(filter)), address + headerSize}), encode(filter)...)
}

// filterNow has a process that still has CAP_SYS_ADMIN install the filter, ahead of its next system call.
// A call in which it waits is interrupted, and so made anew.
func (t *tracer) filterNow(pid int) {
	first := t.threads[pid]
	if !isAdmin(pid) || ptrace(unix.PTRACE_INTERRUPT, pid, 0) != nil {
		return
	}
	var replace func(*unix.PtraceRegs)
	replace = func(r *unix.PtraceRegs) {
		if entering := int64(r.Rax) == -int64(unix.ENOSYS); !entering {
			first.atSyscall = replace
			return
		}
		p, err := openProcess(pid)
		if err != nil {
			return
		}
		defer p.close()
		// This program is not patched, so the place of the patch is free.
		at := p.vdso + t.patch.codeAt
		if p.write(at, filterAt(uint64(at))) != nil {
			return
		}
		const syscallLength = 2
		again := *r
		again.Rax, again.Rip = r.Orig_rax, r.Rip-syscallLength
		r.Orig_rax, r.Rdi, r.Rdx = unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, uint64(at)
		r.Rsi = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
		first.atSyscall = func(r *unix.PtraceRegs) { t.hasFilter, *r = r.Rax == 0, again }
	}
	first.atSyscall = replace
	for t.threads[pid] == first && first.atSyscall != nil && t.next() {
	}
}

// filterAtStart has a new program install the filter before its first instruction, with no_new_privs if it must.
func (t *tracer) filterAtStart(pid int, p *process) {
	t.hasFilter, t.barred = true, !isAdmin(pid) && statusOf(pid, "NoNewPrivs") == "0"
	withRegisters(pid, func(r *unix.PtraceRegs) {
		at := r.Rsp - redZone - uint64(len(filterAt(0)))
		r.R12, r.R13, r.Rip = at, r.Rip, uint64(p.vdso+t.patch.preludeAt)
		if r.R15 = 0; t.barred {
			r.R15 = 1
		}
		_ = p.write(int64(at), filterAt(at))
	})
}

// wantsPrivileges reports whether a process's program would have given it an id or a capability that it has not.
func wantsPrivileges(pid int) bool {
	program := fmt.Sprintf("/proc/%d/exe", pid)
	var file unix.Stat_t
	var mount unix.Statfs_t
	if unix.Stat(program, &file) != nil || unix.Statfs(program, &mount) != nil || mount.Flags&unix.ST_NOSUID != 0 {
		return false
	}
	sets := func(bits, id uint32, name string) bool {
		const effective = 1
		ids := strings.Fields(statusOf(pid, name))
		return file.Mode&bits == bits && len(ids) > effective && ids[effective] != fmt.Sprint(id)
	}
	_, err := unix.Getxattr(program, "security.capability", nil)
	return sets(unix.S_ISUID, file.Uid, "Uid") || sets(unix.S_ISGID|unix.S_IXGRP, file.Gid, "Gid") ||
		err == nil && capabilities(pid, "CapPrm") != capabilities(pid, "CapBnd")
}

func isAdmin(pid int) bool { return capabilities(pid, "CapEff")&(1<<unix.CAP_SYS_ADMIN) != 0 }

func capabilities(pid int, set string) uint64 {
	bits, _ := strconv.ParseUint(statusOf(pid, set), 16, 64)
	return bits
}
