package corpus

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/testenv"
)

const victimVariable = "THESIS_TEST_VICTIM"

// Run as a victim, the test binary does one operation on its first thread, which
// is the one that is traced.
func init() {
	if name := os.Getenv(victimVariable); name != "" {
		if err := operations[name].do(Open(os.Args[1])); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		syscall.Exit(0)
	}
}

// killAt runs an operation in a process of its own, and sends it SIGKILL as it
// enters the nth system call that changes a file. The kernel does the counting,
// so no step can be left out. It reports whether there was an nth.
func killAt(t *testing.T, c *Corpus, operation string, n int) bool {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := exec.CommandContext(t.Context(), "/proc/self/exe", c.project)
	cmd.Env, cmd.Stderr = append(os.Environ(), victimVariable+"="+operation), os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	testenv.Need(t, "ptrace", cmd.Start())
	defer func() { _ = cmd.Wait() }() // It is reaped below; this frees its handle.
	pid := cmd.Process.Pid
	wait := func() (status unix.WaitStatus) {
		_, err := unix.Wait4(pid, &status, 0, nil)
		require.NoError(t, err)
		return status
	}
	wait()
	require.NoError(t, unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL))
	for signal := 0; ; {
		require.NoError(t, unix.PtraceSyscall(pid, signal))
		status := wait()
		if !status.Stopped() {
			require.Zero(t, status.ExitStatus(), "the operation failed by itself")
			return false
		}
		if signal = int(status.StopSignal()); signal != int(unix.SIGTRAP|0x80) {
			continue
		}
		if signal = 0; changesAFile(t, pid) {
			n--
		}
		if n == 0 {
			require.NoError(t, unix.Kill(pid, unix.SIGKILL))
			require.True(t, wait().Signaled())
			return true
		}
	}
}

func changesAFile(t *testing.T, pid int) bool {
	t.Helper()
	var call struct {
		op     uint8
		_      [23]byte
		number uint64
		args   [6]uint64
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(pid), unsafe.Sizeof(call), uintptr(unsafe.Pointer(&call)), 0, 0)
	require.Zero(t, errno)
	if call.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return false
	}
	switch call.number {
	case unix.SYS_OPENAT:
		return call.args[2]&(unix.O_CREAT|unix.O_TRUNC) != 0
	case unix.SYS_WRITE, unix.SYS_PWRITE64:
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, call.args[0]))
		return strings.HasPrefix(target, "/")
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_UNLINKAT, unix.SYS_MKDIRAT, unix.SYS_LINKAT, unix.SYS_FTRUNCATE, unix.SYS_COPY_FILE_RANGE:
		return true
	}
	return false
}
