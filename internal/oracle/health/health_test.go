package health_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/health"
	"github.com/thesis/thesis/pkg/oracle"
)

func file(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func events(t *testing.T, all ...oracle.Event) string {
	t.Helper()
	var text strings.Builder
	for _, e := range all {
		require.NoError(t, json.NewEncoder(&text).Encode(e))
	}
	return file(t, text.String())
}

func scan(t *testing.T, log string, from int64, opts health.PanicOptions) oracle.Finding {
	t.Helper()
	f, err := health.NoPanicLog(oracle.Request{Logs: []oracle.Log{{Service: "n1", Path: file(t, log), From: from}}}, opts)
	require.NoError(t, err)
	require.Positive(t, f.Checked)
	return f
}

func TestPanicsAreFound(t *testing.T) {
	for _, text := range []string{
		"panic: runtime error: index out of range [3]",
		"2026/01/02 03:04:05 panic: tocommit(9) is out of range",
		"fatal error: concurrent map writes",
		"2026/01/02 03:04:05 http: panic serving 10.0.0.9:4: boom",
		`{"level":"panic","msg":"lost log"}`,
		"thread 'main' panicked at src/main.rs:2:5:",
		"\x1b[31mthread 'tokio' (12) panicked at src/a.rs:1:1:\x1b[0m",
		`Exception in thread "main" java.lang.NullPointerException`,
		"java.lang.OutOfMemoryError: Java heap space",
		"Traceback (most recent call last):\n  File \"a.py\", line 1\nKeyError: 'x'",
		"db: db.c:9: main: Assertion `n > 0' failed.",
		"terminate called after throwing an instance of 'std::bad_alloc'",
		"==7==ERROR: AddressSanitizer: heap-use-after-free",
		"=== REDIS BUG REPORT START: Cut & paste starting from here ===",
		"2026-01-02 03:04:05.678 UTC [12] PANIC:  could not locate a valid checkpoint record",
		"LOG:  server process (PID 9) was terminated by signal 11: Segmentation fault",
		"/usr/bin/bash: line 1:     7 Segmentation fault      ./db /data",
		"/entry.sh: line 12: 31337 Aborted                 (core dumped) db",
		"Aborted",
		"[core:notice] [pid 1] AH00052: child pid 9 exit signal Segmentation fault (11)",
		"Bus error (core dumped)",
		"Illegal instruction",
		"2026/01/02 03:04:05 [alert] 1#1: worker process 29 exited on signal 11 (core dumped)",
		"1:M 02 Jan 2026 03:04:05.678 # Background AOF rewrite terminated by signal 6",
		"[2026-01-02 03:04:05 +0000] [1] [ERROR] Worker (pid:8) was sent SIGSEGV!",
		"2026-01-02 03:04:05,678 WARN exited: db (terminated by SIGABRT (core dumped); not expected)",
	} {
		f := scan(t, "starting\r\n\n"+text+"\r\n", 0, health.PanicOptions{})
		require.Equal(t, oracle.Violation, f.Status, text)
		first, _, _ := strings.Cut(text, "\n")
		require.Equal(t, oracle.LogLine{Service: "n1", Line: 3, Text: first}, f.Witness.Lines[0])
	}
}

func TestOrdinaryTroubleIsNoPanic(t *testing.T) {
	for _, text := range []string{
		"",
		"don't panic: retrying",
		`{"level":"info","msg":"flag","panic-on-error":false}`,
		"FATAL:  the database system is starting up",
		"LOG:  server process (PID 9) was terminated by signal 9: Killed",
		"/entry.sh: line 12:     7 Killed                  db",
		"Aborted connection 4 to db: 'unconnected'",
		"2026-01-02 03:04:05 Aborted",
		"worker process 29 exited on signal 15",
		"Background saving terminated by signal 64",
		"WARN raft: non-fatal error: timeout",
		"java.net.ConnectException: Connection refused",
		"-XX:+HeapDumpOnOutOfMemoryError",
		"Traceback (most recent call last):\n  File \"a.py\", line 1\nBrokenPipeError: [Errno 32] Broken pipe\nserving",
	} {
		require.Equal(t, oracle.OK, scan(t, text, 0, health.PanicOptions{}).Status, text)
	}
}

func TestPanicOptionsAndOffset(t *testing.T) {
	log := "panic: at boot\nready\nCORRUPT page\n"
	require.Equal(t, oracle.OK, scan(t, log, 15, health.PanicOptions{}).Status)
	require.Equal(t, oracle.OK, scan(t, log, 0, health.PanicOptions{Ignore: []string{"at boot"}}).Status)
	require.EqualValues(t, 3, scan(t, log, 15, health.PanicOptions{Patterns: []string{"^CORRUPT"}}).Witness.Lines[0].Line)
	for _, bad := range []string{"(", ".*"} {
		_, err := health.NoPanicLog(oracle.Request{}, health.PanicOptions{Ignore: []string{bad}})
		require.ErrorContains(t, err, "option ignore")
	}
}

func TestHugeAndBinaryLines(t *testing.T) {
	for _, size := range []int{1<<20 - 20, 3 << 20} {
		f := scan(t, "ok\nab\xff"+strings.Repeat("\x00", size)+"thread 'a' panicked at b", 0, health.PanicOptions{})
		require.Equal(t, []oracle.LogLine{{Service: "n1", Line: 2, Text: "ab"}}, f.Witness.Lines)
	}
}

func TestLogsThatWereNotReadAreNotOK(t *testing.T) {
	_, err := health.NoPanicLog(oracle.Request{Logs: []oracle.Log{{Service: "n1", Path: t.TempDir()}}}, health.PanicOptions{})
	require.ErrorContains(t, err, "log of n1")
	f, err := health.NoPanicLog(oracle.Request{}, health.PanicOptions{})
	require.NoError(t, err)
	require.Equal(t, oracle.Unknown, f.Status)
}

func TestOnlyAnExitOfItsOwnIsACrash(t *testing.T) {
	start := oracle.Event{Type: oracle.EventStart, Service: "n1"}
	restart := oracle.Event{Type: oracle.EventStart, Service: "n1", LogOffset: 8}
	logs := []oracle.Log{{Service: "n1", Path: file(t, "one\ntwo\nagain\n")}}
	for _, cause := range []oracle.ExitCause{oracle.CauseSelf, oracle.CauseFault, oracle.CauseBoot, oracle.CauseJob, oracle.CauseHost} {
		exit := oracle.Event{Type: oracle.EventExit, Service: "n1", Exit: &oracle.Exit{Status: 2, Cause: cause}}
		f, err := health.NoCrash(oracle.Request{Events: events(t, start, exit, restart), Logs: logs})
		require.NoError(t, err)
		if cause != oracle.CauseSelf {
			require.Equal(t, oracle.OK, f.Status)
			continue
		}
		require.Equal(t, oracle.Violation, f.Status)
		require.Equal(t, &oracle.Witness{Events: []oracle.Event{exit}, Lines: []oracle.LogLine{
			{Service: "n1", Line: 1, Text: "one"}, {Service: "n1", Line: 2, Text: "two"},
		}}, f.Witness)
	}
	f, err := health.NoCrash(oracle.Request{Events: events(t)})
	require.NoError(t, err)
	require.Equal(t, oracle.Unknown, f.Status)
}

func TestOnlyAPromiseMakesSlowRecoveryAViolation(t *testing.T) {
	for _, c := range []struct {
		end           oracle.EventType
		took, promise int64
		want          oracle.Status
	}{
		{oracle.EventRecovered, 99, 0, oracle.OK},
		{oracle.EventRecovered, 10, 10, oracle.OK},
		{oracle.EventRecovered, 11, 10, oracle.Violation},
		{oracle.EventUnrecovered, 99, 0, oracle.Unknown},
		{oracle.EventUnrecovered, 9, 10, oracle.Unknown},
		{oracle.EventUnrecovered, 10, 10, oracle.Violation},
		{oracle.EventFabric, 99, 10, oracle.Unknown},
	} {
		f, err := health.Recovers(oracle.Request{
			World:  file(t, fmt.Sprintf(`{"require":{"recovery":%d}}`, c.promise)),
			Events: events(t, oracle.Event{Type: oracle.EventPhase, Phase: oracle.PhaseRecover, Time: 500}, oracle.Event{Type: c.end, Time: 500 + c.took}),
		})
		require.NoError(t, err)
		require.Equal(t, c.want, f.Status, "%+v", c)
	}
}
