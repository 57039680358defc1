package logread

import (
	"regexp"
	"strings"
)

// marker is what only a crash prints. Only a line that holds the literal is tried against the pattern, which keeps
// the scan of a large log quick.
type marker struct {
	literal string
	pattern *regexp.Regexp
	// leads says that it must come first once the line's prefix is gone, and unquoted that it counts in no record.
	leads, unquoted bool
}

func anywhere(literal, pattern string) marker {
	return marker{literal: literal, pattern: regexp.MustCompile(pattern)}
}

func leading(literal, rest string) marker {
	return marker{literal: literal, pattern: regexp.MustCompile(`^` + regexp.QuoteMeta(literal) + rest), leads: true}
}

// byShell is how dash and BusyBox, or else bash, name the signal that ended a command.
func byShell(signal string) marker {
	return anywhere(signal, `^`+signal+`$|`+signal+` +\(core dumped\)|: line \d+: +\d+ `+signal+`\b`)
}

var markers = []marker{
	// Go: the runtime, the race detector, and loggers' panic level. A logger's own "fatal error" is just words.
	leading("panic: ", ``),
	anywhere("runtime error: ", `panic: runtime error: |`+
		`runtime error: (?:invalid memory address|index out of range|slice bounds out of range|integer divide)`),
	anywhere("fatal error: ", `^(?:\d[\d\-/:.,TZ+ ]+\s|\[[^\]]*\]:?\s|[\w.-]+\s+\|\s)*fatal error: |`+
		`\bfatal error: (?:concurrent map|all goroutines|runtime: |sync: |stack overflow|out of memory|`+
		`unexpected signal|fault$)`),
	leading("WARNING: DATA RACE", ``),
	anywhere("panic", `"level":\s*"d?panic"|\blevel=panic\b`),
	// Rust.
	anywhere("overflowed its stack", `thread '.*'(?: \(\d+\))? has overflowed its stack`),
	// Java.
	leading("java.lang.", `(?:OutOfMemoryError|StackOverflowError|AssertionError)\b`),
	anywhere("A fatal error", `A fatal error has been detected by the Java Runtime`),
	// Python and Node.js.
	leading("Fatal Python error: ", ``),
	leading("FATAL ERROR: ", `.*(?:heap|process) out of memory`),
	// C and C++.
	anywhere("Assertion ", "Assertion [`'].*' failed"),
	leading("Assertion failed: ", ``),
	leading("terminate called ", `(?:after throwing|without an active exception|recursively)`),
	anywhere("Sanitizer", `(?:ERROR|WARNING): (?:Address|Thread|Memory|UndefinedBehavior)Sanitizer`),
	leading("Segmentation fault", ``),
	anywhere("*** ", `\*\*\* (?:stack smashing|buffer overflow) detected \*\*\*`),
	leading("double free or corruption", ``),
	leading("free(): double free", ``),
	anywhere("Check failed", `(?:^|\s)F\d{4,8} .*\] Check failed: `),
	// Redis and Valkey.
	anywhere("BUG REPORT START", `=== \w+ BUG REPORT START`),
	anywhere("ASSERTION FAILED", `=== ASSERTION FAILED`),
	// PostgreSQL.
	anywhere("PANIC", `(?:^|[\s:\]])PANIC:  |"error_severity":"PANIC"`),
	leading("TRAP: ", `(?:failed Assert|FailedAssertion|BadArgument|BadState)`),
	// A parent's report of a child that crashed, which is the only trace if the service lives on.
	// Shells, then PostgreSQL, Redis, nginx and PHP-FPM, then supervisord, Gunicorn and Apache.
	byShell("Segmentation fault"), byShell("Bus error"), byShell("Illegal instruction"),
	byShell("Floating point exception"),
	// Alone in a record, this word is the status of a call or a transaction.
	{literal: "Aborted", pattern: regexp.MustCompile(`^Aborted$`), unquoted: true},
	anywhere("Aborted", `Aborted +\(core dumped\)|: line \d+: +\d+ Aborted\b`),
	anywhere(" signal ", `(?:terminated by|exited on) signal (?:4|6|7|8|11)\b`),
	anywhere("terminated by SIG", `terminated by SIG(?:ILL|ABRT|BUS|FPE|SEGV)\b`),
	// Gunicorn itself sends SIGABRT to a worker that is slow.
	anywhere("was sent SIG", `Worker \(pid:\d+\) was sent SIG(?:ILL|BUS|FPE|SEGV)\b`),
	anywhere("exit signal ", `child pid \d+ exit signal [A-Za-z ]+\((?:4|6|7|8|11)\)`),
}

// markersIn returns the markers that a line of the log, or a string in it, may hold.
func markersIn(line string) (possible []marker) {
	if strings.Contains(line, `\u`) {
		return markers
	}
	for _, m := range markers {
		if strings.Contains(line, m.literal) {
			possible = append(possible, m)
		}
	}
	return possible
}

func (m marker) marks(line string, quoted bool) bool {
	if m.leads {
		said, found := saying(line, m.literal)
		return found && m.pattern.MatchString(said)
	}
	return (!quoted || !m.unquoted) && strings.Contains(line, m.literal) && m.pattern.MatchString(line)
}
