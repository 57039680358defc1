package clock

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	traceOptions = unix.PTRACE_O_EXITKILL | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEFORK |
		unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACESECCOMP | unix.PTRACE_O_TRACESYSGOOD
	syscallStop = unix.SIGTRAP | 0x80
	// redZone is the part of the stack below its pointer that a program may be using.
	redZone = 128
)

var (
	stopSignals  = []unix.Signal{unix.SIGSTOP, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU}
	faultSignals = []unix.Signal{unix.SIGSEGV, unix.SIGBUS, unix.SIGILL, unix.SIGFPE, unix.SIGTRAP}
)

// tracer follows one life of a service. Its requests fail only for a thread that
// has been killed, whose end it then hears of, so their errors are passed over.
type tracer struct {
	*service
	threads map[int]*thread
	// running is set once the service's own program has been executed.
	running bool
	// hasFilter is set once the filter is installed, and barred if that took no_new_privs, which the service had not.
	hasFilter, barred bool
}

type thread struct {
	pid int
	// atSyscall, if set, is called once, when the thread next enters or leaves a system call.
	atSyscall func(*unix.PtraceRegs)
}

// trace attaches to a process, and returns when it and its descendants have ended.
func trace(s *service, pid int, attached chan<- error) {
	// A tracer is a thread.
	runtime.LockOSThread()
	t := &tracer{service: s, threads: map[int]*thread{}}
	err := t.seize(pid)
	if err == nil {
		t.filterNow(pid)
	}
	attached <- err
	for err == nil && t.next() {
	}
}

// next waits for one event and handles it. It returns false when no thread is left.
func (t *tracer) next() bool {
	var status unix.WaitStatus
	tid, err := unix.Wait4(-1, &status, unix.WALL|unix.WNOTHREAD, nil)
	if err == nil {
		t.handle(tid, status)
	}
	return err == nil || errors.Is(err, unix.EINTR)
}

// seize looks again until it finds no new thread, since one may start meanwhile.
func (t *tracer) seize(pid int) error {
	for seen := -1; seen < len(t.threads); {
		seen = len(t.threads)
		tasks, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		if err != nil {
			return err
		}
		for _, task := range tasks {
			tid, _ := strconv.Atoi(task.Name())
			err := ptrace(unix.PTRACE_SEIZE, tid, traceOptions)
			if err != nil && !ending(tid) && statusOf(tid, "TracerPid") != strconv.Itoa(unix.Gettid()) {
				return fmt.Errorf("tracing a process: %w", err)
			}
			t.threads[tid] = &thread{pid: pid}
		}
	}
	return nil
}

func (t *tracer) handle(tid int, status unix.WaitStatus) {
	if !status.Stopped() {
		delete(t.threads, tid)
		t.Lock()
		t.drop(tid)
		t.Unlock()
		return
	}
	if t.threads[tid] == nil {
		pid, _ := strconv.Atoi(statusOf(tid, "Tgid"))
		if t.threads[tid] = (&thread{pid: pid}); pid == tid && t.running {
			t.adopt(pid, false)
		}
	}
	request, signal := unix.PTRACE_CONT, unix.Signal(0)
	switch event := status >> 16; {
	case event == unix.PTRACE_EVENT_STOP && slices.Contains(stopSignals, status.StopSignal()):
		request = unix.PTRACE_LISTEN
	case event == unix.PTRACE_EVENT_EXEC:
		t.executed(tid)
	case event == unix.PTRACE_EVENT_SECCOMP:
		t.filtered(tid)
	case event == 0 && status.StopSignal() == syscallStop:
		change := t.threads[tid].atSyscall
		t.threads[tid].atSyscall = nil
		withRegisters(tid, change)
	case event == 0:
		// The kernel does not let a fault end pid 1 of a namespace while it is traced.
		if signal = status.StopSignal(); crashing(tid, signal) {
			request = unix.PTRACE_DETACH
		}
	}
	if request == unix.PTRACE_CONT && t.threads[tid].atSyscall != nil {
		request = unix.PTRACE_SYSCALL
	}
	_ = ptrace(request, tid, uintptr(signal))
}

// executed patches a new program. If there is no filter yet, it is made to install one, which all others inherit.
func (t *tracer) executed(pid int) {
	if former, err := unix.PtraceGetEventMsg(pid); err == nil {
		delete(t.threads, int(former))
	}
	t.threads[pid] = &thread{pid: pid}
	p := t.adopt(pid, true)
	if p == nil {
		return
	}
	t.running = true
	if !t.hasFilter {
		t.filterAtStart(pid, p)
	} else if t.barred && wantsPrivileges(pid) {
		t.Lock()
		defer t.Unlock()
		t.withheld = cmp.Or(t.withheld, statusOf(pid, "Name"))
	}
}

func withRegisters(tid int, change func(*unix.PtraceRegs)) {
	var registers unix.PtraceRegs
	if unix.PtraceGetRegs(tid, &registers) == nil {
		change(&registers)
		_ = unix.PtraceSetRegs(tid, &registers)
	}
}

func ptrace(request, tid int, data uintptr) error {
	if _, _, errno := unix.Syscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// crashing reports whether a thread has faulted, and has no handler for that.
func crashing(tid int, signal unix.Signal) bool {
	if !slices.Contains(faultSignals, signal) || hasSignal(statusOf(tid, "SigCgt"), signal) {
		return false
	}
	var info unix.Siginfo
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GETSIGINFO, uintptr(tid), 0,
		uintptr(unsafe.Pointer(&info)), 0, 0)
	return errno == 0 && info.Code > 0
}

// ending reports whether a thread is gone, or on its way.
func ending(tid int) bool {
	return statusOf(tid, "VmSize") == "" || hasSignal(statusOf(tid, "ShdPnd"), unix.SIGKILL)
}

func hasSignal(mask string, signal unix.Signal) bool {
	bits, _ := strconv.ParseUint(mask, 16, 64)
	return bits&(1<<(signal-1)) != 0
}

func statusOf(tid int, name string) string { return field(fmt.Sprintf("/proc/%d/status", tid), name) }

// field returns a value from a file of "name: value" lines, or "".
func field(path, name string) string {
	text, _ := os.ReadFile(path)
	_, rest, _ := strings.Cut("\n"+string(text), "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}
