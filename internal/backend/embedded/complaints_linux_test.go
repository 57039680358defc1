package embedded

import (
	"io"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
)

// withoutRoot returns a backend whose one service runs from an image, with a single id.
func withoutRoot() (*Backend, *complaints) {
	svc := system.Service{Name: "db", Root: system.Root{Layers: []string{"layer"}}}
	b := &Backend{sys: system.System{Services: []system.Service{svc}}}
	c := &complaints{shortfalls: shortfallsOf(svc, account{ForRoot: true}, singleID), harmless: map[string]bool{}}
	b.complaints.Store(svc.Name, c)
	return b, c
}

func (c *complaints) command(exit backend.Exit, output string) error {
	var printed ending
	_, _ = io.WriteString(&printed, output)
	return c.ended(exit, &printed)
}

var failed = backend.Exit{Status: 1}

func TestComplaintsAreToldFromOtherFailures(t *testing.T) {
	_, c := withoutRoot()
	for _, complaint := range []string{
		"chown: changing ownership of '/data': Invalid argument",
		`error: failed switching to "postgres": operation not permitted`,
		"su-exec: setgroups(70): Operation not permitted",
		"setpriv: setresuid failed: Invalid argument",
		"Password: su: Authentication failure",
		"runuser: may not be used by non-root users",
		"tar: a: Cannot change ownership to uid 5, gid 5: Invalid argument",
		"    os.setuid(33)\n    ~~~~~~~~~^^^^\nOSError: [Errno 22] Invalid argument",
		"panic: chown /data: invalid argument\n\ngoroutine 1 [running]:",
		"This script must be run as root.",
		"ping: permission denied (are you root?)",
	} {
		assert.Error(t, c.command(failed, complaint), complaint)
		assert.NoError(t, c.command(backend.Exit{Status: 137}, complaint), complaint)
	}
	for _, other := range []string{
		"panic: invalid argument", "skipping a file: permission denied", "TLS requires root certificates",
		"switching to leader: invalid argument", "chown done\n\n\n\nwrite: operation not permitted", "",
	} {
		assert.NoError(t, c.command(failed, other), other)
	}
}

func TestAComplaintThatWasSurvivedExcusesNothing(t *testing.T) {
	b, c := withoutRoot()
	require.Empty(t, b.Shortfalls()[0].Complaint)
	_, _ = io.WriteString(&c.log, "up\n10:01 chown: /a: Invalid argument\n")
	require.Equal(t, "10:01 chown: /a: Invalid argument", b.Shortfalls()[0].Complaint)
	b.Booted()
	_, _ = io.WriteString(&c.log, "10:02 chown: /b: Invalid argument\npanic: a real bug\n")
	c.serviceEnded(failed)
	require.NoError(t, c.command(backend.Exit{}, "chgrp: Invalid argument"))
	require.NoError(t, c.command(failed, "chgrp: Invalid argument"))
	require.Empty(t, b.Shortfalls())

	_, _ = io.WriteString(&c.log, "worker: setuid(33): Invalid argument\n")
	c.serviceEnded(backend.Exit{Signal: syscall.SIGKILL})
	require.Equal(t, "worker: setuid(33): Invalid argument", b.Shortfalls()[0].Complaint)
}

func TestWatchedCallsTakeThePlaceOfTheirComplaints(t *testing.T) {
	b, c := withoutRoot()
	c.log.watched.Store(true)
	c.log.refuse("chown(5, -1)")
	require.Equal(t, "chown(5, -1)", b.Shortfalls()[0].Call)
	b.Booted()
	var command ending
	command.refuse("fchown(-1, 5)")
	require.NoError(t, c.ended(backend.Exit{}, &command))
	c.log.refuse("chown(5, -1)")
	c.log.refuse("fchown(-1, 5)")
	_, _ = io.WriteString(&c.log, "chown: /read-only: Operation not permitted\n")
	c.serviceEnded(failed)
	require.Empty(t, b.Shortfalls())

	c.log.refuse("chown(33, -1)")
	require.ErrorContains(t, b.Shortfalls()[0].Reason(), "the call chown(33, -1) was refused")
	require.True(t, b.Shortfalls()[0].LivedOn)
	c.serviceEnded(failed)
	c.log.refuse("chown(34, -1)")
	require.False(t, b.Shortfalls()[0].LivedOn)
}

func TestARefusedChangeOfUserIsNeverHarmless(t *testing.T) {
	b, c := withoutRoot()
	c.log.refuse("setuid(33)")
	c.serviceEnded(backend.Exit{})
	b.Booted()
	require.Equal(t, "setuid(33)", b.Shortfalls()[0].Call)
	require.False(t, b.Shortfalls()[0].LivedOn)
	var command ending
	command.refuse("setuid(33)")
	require.ErrorContains(t, c.ended(backend.Exit{}, &command), "the call setuid(33) was refused")
}

func TestOnlyALimitWhoseLackIsToldOfIsLowered(t *testing.T) {
	if raisesLimits() {
		require.Empty(t, limitShortfalls(system.Service{Sandbox: system.Sandbox{CapAdd: []string{"IPC_LOCK"}}}))
		return
	}
	limits := []system.Ulimit{{Name: "cpu", Soft: -1, Hard: -1}, {Name: "nofile", Soft: 10, Hard: -1}}
	svc := system.Service{Name: "db", Sandbox: system.Sandbox{Ulimits: limits}}
	want := []system.Ulimit{limits[0], {Name: "nofile", Soft: 10, Hard: int64(hardLimit("nofile"))}}
	require.Equal(t, want, limitsOf(svc))
	c := &complaints{shortfalls: limitShortfalls(svc)}
	require.ErrorContains(t, c.command(failed, "accept: too many open files"), "db has its ulimit nofile lowered")
	svc.Program = "sh"
	require.Equal(t, limits, limitsOf(svc))
}
