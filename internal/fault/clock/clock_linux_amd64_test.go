package clock_test

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/internal/fault/clock"
	"github.com/thesis/thesis/internal/testenv"
)

const (
	subjectVariable = "CLOCK_TEST_SUBJECT"
	year            = 365 * 24 * time.Hour
	both            = clock.Wall | clock.Monotonic
)

// The tracer looks at the capabilities of a process's first thread.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) {
	child.Play(clock.Tracer)
	if os.Getenv(subjectVariable) == "" {
		os.Exit(m.Run())
	}
	switch role := os.Getenv(subjectVariable); role {
	case "start":
		_, err := clock.Start()
		fmt.Println(err)
		return
	case "drop", "dropped":
		panic(shim(role == "dropped"))
	case "setcap":
		value, _ := hex.DecodeString(os.Args[2])
		if err := unix.Setxattr(os.Args[1], "security.capability", value, 0); err != nil {
			panic(err)
		}
		return
	}
	born := time.Now()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		switch lines.Text() {
		case "wall":
			fmt.Println(time.Now().UnixNano())
		case "monotonic":
			fmt.Println(int64(time.Since(born)))
		case "watch":
			for range 3 {
				go watch(born)
			}
			fmt.Println(0)
		default:
			fmt.Println(waitUntil(lines.Text(), time.Now().Add(50*time.Millisecond)))
		}
	}
}

// shim runs its arguments with no capability, which it gives up before it is attached, or after.
func shim(before bool) (err error) {
	drop := func() error {
		const noRoot = 1
		header, none := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
		return errors.Join(unix.Prctl(unix.PR_SET_SECUREBITS, noRoot, 0, 0, 0), unix.Capset(&header, &none[0]))
	}
	if before {
		err = drop()
	}
	fmt.Println(0)
	_, _ = os.Stdin.Read(make([]byte, 1))
	if !before {
		err = drop()
	}
	if err != nil {
		return err
	}
	return syscall.Exec(os.Args[1], os.Args[1:], os.Environ())
}

func watch(born time.Time) {
	for last := time.Duration(0); ; {
		now := time.Since(born)
		if now < last {
			panic(fmt.Sprint("the monotonic clock went back by ", last-now))
		}
		last = now
	}
}

// waitUntil hands the kernel an absolute deadline, and returns by how much it woke late.
func waitUntil(how string, deadline time.Time) int64 {
	at := unix.NsecToTimespec(deadline.UnixNano())
	for err := error(unix.EINTR); err == unix.EINTR; { //nolint:errorlint // these are bare errnos
		switch how {
		case "sleep":
			err = unix.ClockNanosleep(unix.CLOCK_REALTIME, unix.TIMER_ABSTIME, &at, nil)
		case "futex":
			var word uint32
			_, _, err = unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&word)), 9|256, 0,
				uintptr(unsafe.Pointer(&at)), 0, 1)
		case "timer":
			fd, _ := unix.TimerfdCreate(unix.CLOCK_REALTIME, 0)
			_ = unix.TimerfdSettime(fd, unix.TFD_TIMER_ABSTIME, &unix.ItimerSpec{Value: at}, nil)
			_, err = unix.Read(fd, make([]byte, 8))
		}
	}
	return time.Now().UnixNano() - deadline.UnixNano()
}

type subject struct {
	t   *testing.T
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func start(t *testing.T) *clock.Clocks {
	t.Parallel()
	c, err := clock.Start()
	testenv.Need(t, "clock faults", err)
	t.Cleanup(c.Close)
	return c
}

// run starts a command, or with none the test's own subject, as service "a".
func run(t *testing.T, c *clock.Clocks, attributes *syscall.SysProcAttr, command ...string) subject {
	if command == nil {
		command = os.Args[:1]
	}
	return attach(t, c, attributes, "1", append([]string{"sh", "-c", `echo 0; read -r _; exec "$@"`, "sh"}, command...)...)
}

// attach attaches to a command between its first line of output and its first of input.
func attach(t *testing.T, c *clock.Clocks, attributes *syscall.SysProcAttr, role string, command ...string) subject {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stderr, cmd.SysProcAttr = append(os.Environ(), subjectVariable+"="+role), os.Stderr, attributes
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	s := subject{t, cmd, in, bufio.NewReader(out)}
	s.answer()
	require.NoError(t, c.Attach("a", cmd.Process.Pid))
	fmt.Fprintln(in)
	return s
}

func (s subject) answer() time.Duration {
	line, err := s.out.ReadString('\n')
	require.NoError(s.t, err)
	n, err := strconv.ParseInt(strings.TrimSpace(line), 10, 64)
	require.NoError(s.t, err)
	return time.Duration(n)
}

func (s subject) ask(what string) time.Duration {
	fmt.Fprintln(s.in, what)
	return s.answer()
}

// requireAhead brackets a reading between two of the true clock, so it holds on a host of any speed.
func (s subject) requireAhead(question string, by, resolution time.Duration) {
	before := time.Now().Add(by - resolution).UnixNano()
	read := int64(s.ask(question))
	require.LessOrEqual(s.t, before, read, question)
	require.LessOrEqual(s.t, read, time.Now().Add(by).UnixNano(), question)
}

func impose(t *testing.T, c *clock.Clocks, s clock.Skew) int {
	s.Service = "a"
	id, err := c.Impose(s)
	require.NoError(t, err)
	return id
}

func TestJumpsAddUpAndLiftApart(t *testing.T) {
	c := start(t)
	s := run(t, c, nil)
	s.requireAhead("wall", 0, 0)
	back := impose(t, c, clock.Skew{Kinds: clock.Wall, Jump: -year})
	s.requireAhead("wall", -year, 0)
	require.Less(t, s.ask("monotonic").Abs(), time.Hour)
	readings, err := c.Readings(back)
	require.NoError(t, err)
	require.Positive(t, readings.Count)
	require.Equal(t, map[clock.Kinds]time.Duration{clock.Wall: -year}, readings.Offsets)

	ahead := impose(t, c, clock.Skew{Kinds: both, Jump: 3 * year})
	s.requireAhead("wall", 2*year, 0)
	require.Greater(t, s.ask("monotonic"), 3*year)
	require.NoError(t, c.Lift(back))
	s.requireAhead("wall", 3*year, 0)
	run(t, c, nil).requireAhead("wall", 3*year, 0)
	require.NoError(t, c.Lift(ahead))
	s.requireAhead("wall", 0, 0)
	require.Greater(t, s.ask("monotonic"), 3*year, "it never steps back")
}

func TestAProgramThatReadsNoClockProvesNothing(t *testing.T) {
	c := start(t)
	s := run(t, c, nil, "cat")
	s.ask("1")
	id := impose(t, c, clock.Skew{Kinds: both, Jump: year})
	s.ask("2")
	readings, err := c.Readings(id)
	require.NoError(t, err)
	require.Zero(t, readings.Count)
}

func TestDrift(t *testing.T) {
	c := start(t)
	s := run(t, c, nil)
	requireRate := func(rate float64) {
		t0, first, t1 := time.Now(), s.ask("monotonic"), time.Now()
		time.Sleep(100 * time.Millisecond)
		t2, counted, t3 := time.Now(), float64(s.ask("monotonic")-first), time.Now()
		require.GreaterOrEqual(t, counted, rate*float64(t2.Sub(t1)))
		require.LessOrEqual(t, counted, rate*float64(t3.Sub(t0)))
	}
	fast := impose(t, c, clock.Skew{Kinds: both, Drift: 3e6})
	requireRate(4)
	slow := impose(t, c, clock.Skew{Kinds: both, Drift: -900_000})
	requireRate(0.4)
	require.NoError(t, c.Lift(fast))
	requireRate(0.1)
	require.NoError(t, c.Lift(slow))
	requireRate(1)
	s.requireAhead("wall", 0, 0)
}

func TestMonotonicTimeNeverGoesBackWhileItIsChanged(t *testing.T) {
	c := start(t)
	s := run(t, c, nil)
	s.ask("watch")
	for i := range int64(200) {
		require.NoError(t, c.Lift(impose(t, c, clock.Skew{Kinds: both, Drift: []int64{99e6, -990_000}[i%2]})))
	}
	s.requireAhead("wall", 0, 0)
}

// The shell calls time and gettimeofday of the C library, and date calls clock_gettime.
func TestChildrenAndCPrograms(t *testing.T) {
	c := start(t)
	s := run(t, c, nil, testenv.NeedProgram(t, "bash"), "-c", `(while read -r line; do eval "$line"; done); exit`)
	s.ask("echo 0")
	impose(t, c, clock.Skew{Kinds: clock.Wall, Jump: year})
	s.requireAhead("echo ${EPOCHSECONDS}000000000", year, time.Second)
	s.requireAhead("echo ${EPOCHREALTIME/[.,]/}000", year, time.Microsecond)
	s.requireAhead("(echo ${EPOCHREALTIME/[.,]/}000)", year, time.Microsecond)
	s.requireAhead("date +%s%N", year, 0)
}

// Unconverted, a deadline would be a year late, or would pass at once.
func TestAbsoluteDeadlinesFollowTheClock(t *testing.T) {
	c := start(t)
	s := run(t, c, nil)
	for _, skew := range []clock.Skew{{Jump: year}, {Jump: -year}, {Drift: -500_000}} {
		skew.Kinds = clock.Wall
		id := impose(t, c, skew)
		for _, how := range []string{"sleep", "futex", "timer"} {
			require.GreaterOrEqual(t, s.ask(how), time.Duration(0), how)
		}
		require.NoError(t, c.Lift(id))
	}
}

// Python turns each timeout into a deadline on the monotonic clock, as the C library's timed waits do.
func TestTimedWaitsEndAfterAMonotonicJump(t *testing.T) {
	c := start(t)
	s := run(t, c, nil, testenv.NeedProgram(t, "python3"), "-uc", `
import sys, threading, time
for line in sys.stdin:
    before = time.monotonic_ns()
    eval(line)
    print(time.monotonic_ns() - before)`)
	s.ask("0")
	require.NoError(t, c.Lift(impose(t, c, clock.Skew{Kinds: clock.Monotonic, Jump: year})))
	for _, wait := range []string{"time.sleep(0.051)", "threading.Event().wait(0.051)"} {
		require.Greater(t, s.ask(wait), 50*time.Millisecond, wait)
	}
}

func TestAPausedProcessStaysPausedAndWakesToTheNewTime(t *testing.T) {
	c := start(t)
	s := run(t, c, nil)
	s.ask("watch")
	family := procfs.Family(s.cmd.Process.Pid)
	require.NoError(t, family.Pause(t.Context()))
	impose(t, c, clock.Skew{Kinds: both, Jump: year})
	time.Sleep(50 * time.Millisecond)
	stopped, threads, err := family.Stopped(t.Context())
	require.NoError(t, err)
	require.Equal(t, threads, stopped)
	require.NoError(t, family.Resume(t.Context()))
	s.requireAhead("wall", year, 0)
}

func TestPidOneStillDiesOfAFault(t *testing.T) {
	c := start(t)
	testenv.NeedNamespaces(t)
	attributes := netns.Isolated()
	attributes.Pdeathsig = 0
	s := run(t, c, attributes, testenv.NeedProgram(t, "bash"), "-c", "ulimit -c 0; ulimit -s 256; f() { f; }; f")
	require.ErrorContains(t, s.cmd.Wait(), "segmentation fault")
}

// The outer namespace is the test's own, so that no process of the host could be reached.
func TestAnotherNamespacesProcIsRefused(t *testing.T) {
	t.Parallel()
	if !testenv.Inside(t) {
		return
	}
	cmd := exec.Command("/proc/self/exe")
	cmd.Env, cmd.SysProcAttr = []string{subjectVariable + "=start"}, &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWPID}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err)
	require.Equal(t, "/proc belongs to another pid namespace\n", string(out))
}

// As a service's shim does, the subject has CAP_SYS_ADMIN when it is attached, and none when its program starts.
func TestPrivilegesCanStillBeGained(t *testing.T) {
	c := start(t)
	testenv.NeedNamespaces(t)
	attributes := netns.Isolated()
	attributes.Pdeathsig = 0
	s := attach(t, c, attributes, "drop", os.Args[0], testenv.NeedProgram(t, "bash"), "-c",
		`while read -r line; do eval "$line"; done`)
	require.Zero(t, s.ask(`sed -n 's/^NoNewPrivs:\s*//p' /proc/self/status`))
	id := impose(t, c, clock.Skew{Kinds: clock.Wall, Jump: year})
	s.requireAhead("date +%s%N", year, 0)
	readings, err := c.Readings(id)
	require.NoError(t, err)
	require.Positive(t, readings.Count, "the filter is in place")
}

func TestWithheldPrivilegesAreReported(t *testing.T) {
	c := start(t)
	testenv.NeedNamespaces(t)
	attributes := netns.Isolated()
	attributes.Pdeathsig = 0
	program, err := os.ReadFile(testenv.NeedProgram(t, "date"))
	require.NoError(t, err)
	date := filepath.Join(t.TempDir(), "date")
	require.NoError(t, os.WriteFile(date, program, 0o755))
	s := attach(t, c, attributes, "dropped", os.Args[0], testenv.NeedProgram(t, "bash"), "-c",
		`while read -r line; do eval "$line"; done`)
	requireWithheld := func(want map[string]string) {
		s.ask(date + " +%s")
		withheld, err := c.Withheld()
		require.NoError(t, err)
		require.Equal(t, want, withheld)
	}
	require.NoError(t, unix.Chmod(date, 0o6755))
	requireWithheld(map[string]string{})
	// Version 2, with CAP_NET_BIND_SERVICE. Only the namespace's root may set it.
	capability := append([]byte{0, 0, 0, 2, 0, 4}, make([]byte, 14)...)
	setter := exec.Command(os.Args[0], date, string(hex.AppendEncode(nil, capability)))
	setter.Env, setter.SysProcAttr = []string{subjectVariable + "=setcap"}, attributes
	out, err := setter.CombinedOutput()
	if err != nil {
		testenv.Need(t, "file capabilities", fmt.Errorf("%w: %s", err, out))
	}
	requireWithheld(map[string]string{"a": "date"})
}

func TestNoProcessOutlivesTheTracer(t *testing.T) {
	c := start(t)
	s := run(t, c, nil)
	s.ask("wall")
	c.Close()
	require.ErrorContains(t, s.cmd.Wait(), "killed")
}
