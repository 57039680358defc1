package health_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/health"
	"github.com/thesis/thesis/pkg/oracle"
)

const fail, pass = oracle.Violation, oracle.OK

func realLogs(t *testing.T) map[string]string {
	t.Helper()
	archive, err := txtar.ParseFile("testdata/logs.txtar")
	require.NoError(t, err)
	logs := map[string]string{}
	for _, f := range archive.Files {
		logs[f.Name] = string(f.Data)
	}
	return logs
}

func faultAt(offset int) []oracle.Event {
	return []oracle.Event{
		{Type: oracle.EventCalmEnd, Service: "n1", LogOffset: int64(offset)}, {Type: oracle.EventFault},
	}
}

// judged also holds every witness to what the runner asks of one.
func judged(t *testing.T, log string, opts health.PanicOptions, all ...oracle.Event) oracle.Finding {
	t.Helper()
	request := oracle.Request{Events: events(t, all...), Logs: []oracle.Log{{Service: "n1", Path: file(t, log)}}}
	f, err := health.NoPanicLog(request, opts)
	require.NoError(t, err)
	if f.Status == fail {
		require.NotEmpty(t, f.Witness.Lines)
		lines := strings.Split(log, "\n")
		for _, quote := range f.Witness.Lines {
			require.True(t, strings.HasPrefix(lines[quote.Line-1], quote.Text), quote)
		}
	}
	return f
}

// outcomes judges a log as if it came before the first fault, and as if it came after.
func outcomes(t *testing.T, log string) [2]oracle.Status {
	t.Helper()
	return [2]oracle.Status{
		judged(t, log, health.PanicOptions{}, faultAt(len(log))...).Status,
		judged(t, log, health.PanicOptions{}, faultAt(0)...).Status,
	}
}

var never, early, always = [2]oracle.Status{pass, pass}, [2]oracle.Status{fail, pass}, [2]oracle.Status{fail, fail}

func asJSON(v any) string {
	text, _ := json.Marshal(v)
	return string(text) + "\n"
}

func eachLine(dress func(n int, line string) string) func(string) string {
	return func(log string) (dressed string) {
		for n, line := range strings.Split(strings.TrimSuffix(log, "\n"), "\n") {
			dressed += dress(n, line)
		}
		return dressed
	}
}

func prefixed(format string) func(string) string {
	return eachLine(func(n int, line string) string { return fmt.Sprintf(format, n*7) + line + "\n" })
}

// dresses are the ways in which loggers and supervisors pass a text on.
var dresses = map[string]func(string) string{
	"bare":       func(log string) string { return log },
	"timestamp":  prefixed("2026-01-02T03:04:05.%dZ "),
	"logger":     prefixed("2026-01-02 03:04:05,%03d - app.db - ERROR - "),
	"syslog":     prefixed("Jan  2 03:04:%02d box app[12]: "),
	"supervisor": prefixed("\x1b[36m03:04:%02d web.1  |\x1b[0m "),
	"uptime":     prefixed("[%5d] "),
	"first line": func(log string) string { return "2026-01-02T03:04:05Z ERROR " + log },
	"progress":   func(log string) string { return "loading 42%\r" + log },
	"crlf":       func(log string) string { return strings.ReplaceAll(log, "\n", "\r\n") },
	"logfmt":     func(log string) string { return fmt.Sprintf("level=error msg=failed trace=%q n=1\n", log) },
	"json": func(log string) string {
		return asJSON(map[string]any{"level": "error", "a": []any{map[string]string{"stack": log}}, "z": "Done"})
	},
	"json in json": func(log string) string {
		return "03:04:05 " + asJSON(map[string]string{"log": asJSON(map[string]string{"exc": log})})
	},
	"json list": func(log string) string { return asJSON(map[string]any{"trace": strings.SplitAfter(log, "\n")}) },
	"json lines": eachLine(func(_ int, line string) string {
		return asJSON(map[string]string{"log": line + "\n", "stream": "stderr"})
	}),
}

func TestWhatRealProgramsLog(t *testing.T) {
	logs := realLogs(t)
	for want, names := range map[[2]oracle.Status]string{
		never: `python-pipe python-fallback python-iogroup python-groupchain python-chaingroup python-ioprocess
			python-remote python-threads flask node-own node-fetch node-fetch-die java-io-logged java-io-main`,
		early: `python-own python-thread python-lost python-noted python-local java-own-thread java-io-thread go-io
			go-io-slog rust-unwrap rust-expect`,
		always: `python-type python-cleanup python-wrapped python-group python-nested python-baregroup python-process
			python-syntax node-nil node-assert node-cause node-nil-json node-own-die java-nil-thread
			java-nil-logged go-nil rust-none rust-assert rust-message rust-panic`,
	} {
		for name := range strings.FieldsSeq(names) {
			require.Contains(t, logs, name)
			for how, dress := range dresses {
				log := dress(logs[name])
				assert.Equal(t, want, outcomes(t, log), "%s, %s", name, how)
				if want[1] == pass {
					shown := judged(t, log, health.PanicOptions{}, faultAt(0)...).Tolerated
					assert.NotEmpty(t, shown, "%s, %s", name, how)
				}
			}
			delete(logs, name)
		}
	}
	require.Empty(t, logs)
}

func TestMarkersCountHoweverTheyAreDressed(t *testing.T) {
	for _, marker := range []string{
		"panic: boom", "fatal error: concurrent map writes", "WARNING: DATA RACE", "Fatal Python error: Aborted",
		"Segmentation fault", "Aborted (core dumped)", "terminate called without an active exception",
		"java.lang.OutOfMemoryError: Java heap space", "F0102 03:04:05.6 7 db.cc:9] Check failed: n > 0",
		"FATAL ERROR: Reached heap limit Allocation failed - JavaScript heap out of memory",
		"recovered: runtime error: invalid memory address or nil pointer dereference",
	} {
		for how, dress := range dresses {
			assert.Equal(t, always, outcomes(t, dress(marker+"\n")), "%s, %s", marker, how)
		}
	}
	for _, words := range []string{
		"no panic: all is well", "don't panic: retrying", "a non-fatal error: timeout", "TypeError: send a number",
		"will catch java.lang.NullPointerException", `10.0.0.9 "GET /a panic: b" 404`,
	} {
		for how, dress := range dresses {
			assert.Equal(t, never, outcomes(t, dress(words+"\n")), "%s, %s", words, how)
		}
	}
	for _, line := range []string{`{"grpc.code":"Aborted"}`, "  panic: false", "WARN db: fatal error: timeout"} {
		assert.Equal(t, never, outcomes(t, line+"\n"), line)
	}
}

const (
	header = "Traceback (most recent call last):\n"
	frame  = "  File \"/app/a.py\", line 1, in serve\n    step()\n"
	chain  = "\nDuring handling of the above exception, another exception occurred:\n\n"
)

func traceback(end string) string { return header + frame + end + "\n" }

func TestClassesAreMatchedExactly(t *testing.T) {
	require.Equal(t, early, outcomes(t, header+"  File \"a.py\", line 1\n    raise err\noops: 1\n"))
	for class, want := range map[string][2]oracle.Status{
		"raft.protocol.InvariantViolation": early, "MessageOffsetError": early, "shop.TimeoutError": early,
		"shop.TypeError": early, "ContentTypeError": early, "redis_cache.ConnectionError": early, "KeyError": early,
		"psycopg2.InterfaceError": early, "http.Teapot": early, "Error": early, "Exception": early,
		"redis.exceptions.ConnectionError": never, "socket.timeout": never, "asyncio.exceptions.CancelledError": never,
		"TypeError": always, "AttributeError": always,
	} {
		assert.Equal(t, want, outcomes(t, traceback(class+": TimeoutError in protocol")+"serving\n"), class)
	}
}

func TestATracebackWhoseEndCannotBeToldConvictsNobody(t *testing.T) {
	const pipe, bug = "BrokenPipeError: [Errno 32] Broken pipe\n", "TypeError: x\n"
	for name, log := range map[string]string{
		"a line inside":               header + frame + "10.0.0.9 GET /\n" + frame + pipe,
		"a word inside":               header + frame + "Saved\n" + "GET /\n" + pipe,
		"a level inside":              header + frame + "INFO: saved\n",
		"a class inside":              header + frame + bug + frame + pipe,
		"a class just before the end": header + frame + bug + pipe,
		"a traceback inside":          header + header + frame + frame + bug + "GET /\n" + pipe,
		"two ends in one line":        header + frame + "BrokenPipeError" + pipe,
		"a word in the end":           header + frame + "BrokenPipeErrorSaved\n: [Errno 32] Broken pipe\n",
		"cut in the frames":           header + frame,
		"cut in the class":            header + frame + "BrokenPi",
		"cut in a chain":              traceback("_queue.Empty") + chain,
		"parted from its chain":       traceback("_queue.Empty") + header + chain + frame + pipe,
		"two chains at once": traceback("_queue.Empty") + traceback("_queue.Empty") + chain +
			traceback("TimeoutError") + chain + traceback("TimeoutError"),
	} {
		f := judged(t, log, health.PanicOptions{})
		assert.Equal(t, pass, f.Status, name)
		assert.Contains(t, asJSON(f.Tolerated), "unclear-tracebacks", name)
		assert.Equal(t, always, outcomes(t, log+"\nERROR:root:x\n"+traceback("AssertionError")), "a bug after %s", name)
	}
}

func TestWhatFollowsATracebackDoesNotHideIt(t *testing.T) {
	for _, next := range []string{
		"Error: x\n", "TypeError: x\n", "GET /\nConnectionError: retrying\n", traceback("BrokenPipeError"), header,
		"Stack (most recent call last):\n" + frame,
	} {
		assert.Equal(t, always, outcomes(t, traceback("TypeError: x")+next), next)
	}
}

func TestARestartFinishesNoTraceback(t *testing.T) {
	const killed = header + frame + "Type"
	restart := oracle.Event{Type: oracle.EventStart, Service: "n1", LogOffset: int64(len(killed))}
	require.Equal(t, fail, judged(t, killed+"Error: x\n", health.PanicOptions{}).Status)
	require.Equal(t, pass, judged(t, killed+"Error: x\n", health.PanicOptions{}, restart).Status)
	require.Equal(t, fail, judged(t, killed+"panic: x\n", health.PanicOptions{}, restart).Status)
}

func TestAParentTellsThatAnExceptionWasNotSurvived(t *testing.T) {
	const died = "2026-01-02 03:04:05,678 WARN exited: worker (exit status 1; not expected)\n"
	require.Equal(t, always, outcomes(t, traceback("KeyError: 1")+died))
	require.Equal(t, early, outcomes(t, traceback("KeyError: 1")+strings.Repeat("GET /\n", 30)+died))
	require.Equal(t, never, outcomes(t, traceback("ConnectionRefusedError")+died))
}

func TestWhatWasLetPassIsCounted(t *testing.T) {
	log := strings.Repeat(traceback("KeyError: 1"), 2) + realLogs(t)["java-io-thread"] + "panic: hook\n" + header
	f := judged(t, log, health.PanicOptions{Ignore: []string{"hook"}}, faultAt(0)...)
	require.Equal(t, pass, f.Status)
	require.Len(t, f.Tolerated, 4)
	require.Subset(t, f.Tolerated, []oracle.Note{
		{Kind: "logged-exceptions", Count: 2, Text: `n1 logged KeyError 2 times, first at line 4: "KeyError: 1".`},
	})
	require.Contains(t, asJSON(f.Tolerated), "java.io.UncheckedIOException once (1 ended a thread or a process)")

	var many strings.Builder
	for n := range 50 {
		many.WriteString(traceback(fmt.Sprintf("No%dError", n)))
	}
	notes := judged(t, many.String(), health.PanicOptions{}, faultAt(0)...).Tolerated
	require.Len(t, notes, 11)
	require.EqualValues(t, 40, notes[10].Count)
}

func TestListedExceptions(t *testing.T) {
	logs := realLogs(t)
	for name, class := range map[string]string{
		"python-own": "Busy", "python-pipe": "BrokenPipeError", "python-iogroup": "TimeoutError", "go-io": "panic",
		"java-io-logged": "java.net.SocketException", "node-own": "Error", "flask": "psycopg2.OperationalError",
	} {
		opts := health.PanicOptions{Exceptions: []string{class}}
		assert.Contains(t, judged(t, logs[name], opts, faultAt(0)...).Message, "The option exceptions lists it", name)
		opts.Ignore = []string{regexp.QuoteMeta(class)}
		assert.Equal(t, pass, judged(t, logs[name], opts, faultAt(0)...).Status, name)
		opts = health.PanicOptions{Exceptions: []string{class[1:]}}
		assert.Equal(t, pass, judged(t, logs[name], opts, faultAt(0)...).Status, name)
	}
	require.ErrorContains(t, health.PanicOptions{Exceptions: []string{".*Error"}}.Validate(), "not the name of a class")
}

func TestTheHintOfAFailureIgnoresIt(t *testing.T) {
	hint, logs := regexp.MustCompile(`ignore: \['(.*)'\]\.$`), realLogs(t)
	for _, name := range []string{"python-type", "python-group", "node-nil", "java-nil-thread", "go-nil", "rust-none"} {
		for how, dress := range dresses {
			found := hint.FindStringSubmatch(judged(t, dress(logs[name]), health.PanicOptions{}).Message)
			require.NotNil(t, found, "%s, %s", name, how)
			opts := health.PanicOptions{Ignore: []string{strings.ReplaceAll(found[1], "''", "'")}}
			assert.Equal(t, pass, judged(t, dress(logs[name]), opts).Status, "%s, %s", name, how)
		}
	}
}

func TestFaultsWithoutACalmEnd(t *testing.T) {
	handled, fault := traceback("KeyError: 1"), oracle.Event{Type: oracle.EventFault}
	start := func(at int) oracle.Event {
		return oracle.Event{Type: oracle.EventStart, Service: "n1", LogOffset: int64(at)}
	}
	var none health.PanicOptions
	require.Equal(t, oracle.Unknown, judged(t, handled, none, start(0), fault).Status)
	require.Equal(t, pass, judged(t, "up\n"+handled, none, start(0), fault, start(3)).Status)
	require.Equal(t, pass, judged(t, traceback("BrokenPipeError"), none, start(0), fault).Status)
	require.Equal(t, fail, judged(t, handled+traceback("TypeError"), none, start(0), fault).Status)
}

func TestATraceAtTheEndOfAVeryLongRecord(t *testing.T) {
	log := asJSON(map[string]any{"a": strings.Split(strings.Repeat("x'=\\", 1<<16), "="), "z": traceback("TypeError")})
	require.Equal(t, always, outcomes(t, log))
}

// traceback.print_exc writes a frame at a time, and may switch threads after any.
func TestTheWitnessOfALongRecordShowsItsException(t *testing.T) {
	record := asJSON(map[string]string{"exc": header + strings.Repeat(frame, 50) + "TypeError: no price"}) + "\n"
	w := judged(t, strings.Repeat(record, 3), health.PanicOptions{}).Witness
	require.Len(t, w.Lines, 1)
	require.Equal(t, []oracle.Step{{Text: "Line 1 is too long to quote. It holds: TypeError: no price"}}, w.Steps)
}

func TestThreadsThatPrintAtOnceConvictNobody(t *testing.T) {
	pieces := func(file string, end ...string) []string {
		return append([]string{header, "  File \"" + file + "\", line 1, in serve\n    step()\n"}, end...)
	}
	scripts := [][]string{
		pieces("a.py", "BrokenPipeError: [Errno 32] Broken pipe\n"),
		pieces("b.py", "ConnectionResetError: [Errno 104] reset\n"),
		pieces("c.py", "psycopg2.OperationalError: closed\n"),
		// A chain that is parted from its sentence may read exactly as two whole tracebacks do, so this one is not.
		slices.Concat(pieces("d.py", "_queue.Empty\n"+chain), pieces("e.py", "TimeoutError\n")),
		{"Saved\n", "worker: idle\n", "----------", "\n", "10.0.0.9 GET /\n"},
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var threads [][]string
		for range 2 + random.IntN(4) {
			threads = append(threads, scripts[random.IntN(len(scripts))])
		}
		var log strings.Builder
		for len(threads) > 0 {
			i := random.IntN(len(threads))
			n := min(1+random.IntN(4), len(threads[i]))
			log.WriteString(strings.Join(threads[i][:n], ""))
			if threads[i] = threads[i][n:]; len(threads[i]) == 0 {
				threads = slices.Delete(threads, i, i+1)
			}
		}
		f := judged(t, log.String(), health.PanicOptions{})
		assert.Equal(t, pass, f.Status, "%s\n%s", f.Message, log.String())
	}
}

func TestOtherShapesOfABug(t *testing.T) {
	const at = "\tat a.B.c(B.java:1)\n"
	for _, log := range []string{
		"03:04:05 failed: " + header + "03:04:05   File \"a.py\", line 1, in f\n03:04:06 TypeError: x\n",
		header + "\n> File \"a.py\", line 1, in f\n    step()\n\nTypeError: x\n",
		traceback("AssertionError") + header + chain,
		traceback("TypeError") + chain + traceback("TimeoutError") + strings.Repeat(traceback("TypeError"), 2),
		"ERROR com.shop.Cart: java.lang.NullPointerException\n" + at,
		"java.io.IOException: x\n" + at + "Caused by: java.lang.OutOfMemoryError: Java heap space\n",
		"Unhandled Exception: TypeError: x\n    at f (/app/a.js:1:2)\n",
	} {
		assert.Equal(t, always, outcomes(t, log), log)
	}
}

func TestALostServerIsNoPanicHoweverItsDriverWordsIt(t *testing.T) {
	const (
		python = "Traceback (most recent call last):\n  File \"runpy.py\", line 1, in _run_module_as_main\n    f()\n%s\n"
		node   = "%s\n    at f (/w.js:1:1)\n\nNode.js v20.1.0\n"
		java   = "Exception in thread \"main\" %s\n\tat a.B.main(B.java:1)\n"
	)
	for form, c := range map[string]struct{ lost, bugs []string }{
		python: {[]string{
			"psycopg.errors.AdminShutdown: terminating connection due to administrator command",
			"psycopg2.InterfaceError: connection already closed",
			"psycopg2.DatabaseError: server closed the connection unexpectedly",
			"asyncpg.exceptions._base.InterfaceError: connection is closed",
			"sqlalchemy.exc.DBAPIError: the database system is starting up",
			"mysql.connector.errors.DatabaseError: 2003 (HY000): Can't connect to MySQL server on 'db:3306' (111)",
			"redis.exceptions.BusyLoadingError: Redis is loading the dataset in memory",
			"pika.exceptions.StreamLostError: Transport indicated EOF",
			"kafka.errors.NoBrokersAvailable: NoBrokersAvailable",
			"pymongo.errors.NotPrimaryError: interrupted at shutdown",
			"RuntimeError: lost connection to the queue",
		}, []string{
			"KeyError: 'connection refused'", "TypeError: connection closed is not callable",
			"ValueError: bad state: connection lost", "RuntimeError: two owners of one connection",
			`psycopg.errors.UndefinedColumn: column "connection_closed" does not exist`,
		}},
		node: {[]string{
			"Error: Connection terminated unexpectedly",
			"error: terminating connection due to administrator command",
			"error: the database system is shutting down",
			"Error: Connection lost: The server closed the connection.",
			"Error: Server shutdown in progress",
			"SocketClosedUnexpectedlyError: Socket closed unexpectedly",
			"MaxRetriesPerRequestError: Reached the max retries per request limit (which is 20).",
			"Error: Unexpected close", "Error: Heartbeat timeout", "IllegalOperationError: Channel closed",
			"KafkaJSConnectionError: Connection timeout",
			"MongoServerSelectionError: Server selection timed out after 30000 ms",
			"MongoNetworkError: connection 3 to 10.0.0.2:27017 closed",
			"AxiosError: Request failed with status code 503", "SocketError: other side closed",
		}, []string{
			"TypeError: Cannot read properties of undefined (reading 'connection closed')",
			"SyntaxError: Unexpected token 'c', \"connection lost\" is not valid JSON", "Error: no such connection id",
		}},
		java: {[]string{
			"org.postgresql.util.PSQLException: An I/O error occurred while sending to the backend.",
			"org.postgresql.util.PSQLException: Connection to db:5432 refused. Check that the hostname is correct",
			"com.mysql.cj.jdbc.exceptions.CommunicationsException: Communications link failure",
			"redis.clients.jedis.exceptions.JedisConnectionException: Unexpected end of stream.",
			"com.rabbitmq.client.ShutdownSignalException: connection error",
			"org.apache.kafka.common.errors.TimeoutException: Topic t not present in metadata after 60000 ms.",
			"com.mongodb.MongoSocketReadException: Prematurely reached end of stream",
			"java.net.UnknownHostException: db",
			"java.lang.IllegalStateException: no start\n\tat a.B.f(B.java:2)\nCaused by: java.net.ConnectException: no",
		}, []string{
			"java.lang.NullPointerException: connection is closed", "java.lang.IllegalStateException: two leaders",
			"java.lang.NullPointerException\n\tat a.B.f(B.java:2)\nCaused by: java.net.ConnectException: no",
		}},
	} {
		for _, line := range c.lost {
			assert.Equal(t, never, outcomes(t, fmt.Sprintf(form, line)), line)
		}
		for _, line := range c.bugs {
			assert.Equal(t, always, outcomes(t, fmt.Sprintf(form, line)), line)
		}
	}
	assert.Equal(t, never, outcomes(t, "2026/01/02 03:04:05 dial tcp 10.0.0.2:5432: connect: connection refused\n"))
	assert.Equal(t, always, outcomes(t, "connection lost: runtime error: invalid memory address or nil pointer\n"))
}
