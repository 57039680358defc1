package clock

import (
	"encoding/binary"
	"fmt"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	futexWaitBitset = 9
	futexRealtime   = 256
	futexCommand    = 127
)

// filter stops a thread for the tracer at the stub's report, and at the system
// calls that take an absolute deadline. Jumps count the instructions they skip.
var filter = []unix.SockFilter{
	load(4), // the architecture
	skip(unix.BPF_JEQ, unix.AUDIT_ARCH_X86_64, 0, 17),
	load(0), // the call
	skip(unix.BPF_JEQ, unix.SYS_GETPID, 0, 2),
	load(argument(2)),
	skip(unix.BPF_JEQ, reportMark, 12, 13),
	skip(unix.BPF_JEQ, unix.SYS_CLOCK_NANOSLEEP, 1, 0),
	skip(unix.BPF_JEQ, unix.SYS_TIMERFD_SETTIME, 0, 2),
	load(argument(1)),
	skip(unix.BPF_JSET, unix.TIMER_ABSTIME, 8, 9),
	skip(unix.BPF_JEQ, unix.SYS_FUTEX, 0, 8),
	load(argument(1)),
	{Code: unix.BPF_ALU | unix.BPF_AND, K: futexCommand},
	skip(unix.BPF_JEQ, futexWaitBitset, 0, 5),
	load(argument(3)),
	skip(unix.BPF_JEQ, 0, 0, 2),
	load(argument(3) + 4),
	skip(unix.BPF_JEQ, 0, 1, 0),
	{Code: unix.BPF_RET, K: unix.SECCOMP_RET_TRACE},
	{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
}

func argument(n uint32) uint32 { return 16 + 8*n }

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func skip(test uint16, value uint32, ifSo, ifNot uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test, Jt: ifSo, Jf: ifNot, K: value}
}

// filtered deals with a thread that the filter has stopped.
func (t *tracer) filtered(tid int) {
	t.Lock()
	defer t.Unlock()
	third := func(r *unix.PtraceRegs) *uint64 { return &r.Rdx }
	fourth := func(r *unix.PtraceRegs) *uint64 { return &r.R10 }
	withRegisters(tid, func(r *unix.PtraceRegs) {
		switch r.Orig_rax {
		case unix.SYS_GETPID:
			if r.Rdi < clockIDs {
				t.note(r.Rdi, int64(r.Rsi), int64(r.R8))
				t.want(t.wanted &^ kindOf[r.Rdi])
			}
		case unix.SYS_CLOCK_NANOSLEEP:
			t.convert(tid, r, uint32(r.Rdi), third, 1)
		case unix.SYS_TIMERFD_SETTIME:
			timer := fmt.Sprintf("/proc/%d/fdinfo/%d", tid, int32(r.Rdi))
			if id, err := strconv.Atoi(field(timer, "clockid")); err == nil {
				t.convert(tid, r, uint32(id), third, 2)
			}
		case unix.SYS_FUTEX:
			id := uint32(unix.CLOCK_MONOTONIC)
			if r.Rsi&futexRealtime != 0 {
				id = unix.CLOCK_REALTIME
			}
			t.convert(tid, r, id, fourth, 1)
		}
	})
}

// convert turns a deadline from the service's time into the kernel's. It is the
// last of count times that an argument points to. The program's own memory may
// be shared or read-only, so the argument is pointed at a copy for this one call.
func (t *tracer) convert(tid int, r *unix.PtraceRegs, id uint32, argument func(*unix.PtraceRegs) *uint64, count int) {
	// A deadline of 0 stops a timer, and one this late means never.
	const never = 1 << 32
	p := t.processes[t.threads[tid].pid]
	if p == nil || id >= clockIDs || t.lines[id].Offset == 0 && t.lines[id].Drift == 0 {
		return
	}
	times, original := make([]unix.Timespec, count), *argument(r)
	data := encode(times)
	if _, err := p.memory.ReadAt(data, int64(original)); err != nil {
		return
	}
	_, _ = binary.Decode(data, binary.LittleEndian, times)
	deadline := &times[count-1]
	if uint64(deadline.Sec) >= never || uint64(deadline.Nsec) >= 1e9 || deadline.Nano() == 0 {
		return
	}
	*deadline = unix.NsecToTimespec(max(1, t.lines[id].when(deadline.Nano())))
	if at := r.Rsp - redZone - uint64(len(data)); p.write(int64(at), encode(times)) == nil {
		*argument(r) = at
		t.threads[tid].atSyscall = func(r *unix.PtraceRegs) { *argument(r) = original }
	}
}
