package unready

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
)

var (
	refused = regexp.MustCompile(`(?i)connection refused|ECONNREFUSED`)
	// anError is a line that reports one, in most formats of log.
	anError = regexp.MustCompile(`(?i)\b(error|fatal|panic|crit|critical|emerg|failed|failure|cannot|could not|` +
		`unable to|denied|refused)\b|\w(Error|Exception)\b`)
	// unreachable is an error that only says that another service does not serve.
	unreachable = regexp.MustCompile(`(?i)refused|timed? ?out|unreachable|connect|reach|dial|waiting for`)
)

// lastError returns the last of a service's final lines that reports an error.
func (s *service) lastError() string {
	const final = 5
	for _, line := range slices.Backward(s.log[max(0, len(s.log)-final):]) {
		if anError.MatchString(line) {
			return line
		}
	}
	return ""
}

// errorElsewhere finds another service whose log ends in an error. The farthest that the late one needs goes first,
// since each passes on the failure of the next. One that only waits for a node is no cause.
func (q *inquiry) errorElsewhere() *cause {
	suspects := slices.Clone(q.needed)
	slices.Reverse(suspects)
	if own := q.late.lastError(); own != "" && !unreachable.MatchString(own) {
		// The errors of the others are likely to follow from its own.
		return nil
	}
	suspects = append(suspects, q.rest...)
	for _, s := range suspects {
		line := s.lastError()
		waits := unreachable.MatchString(line) && (s.Port != 0 || q.late.isAmong(s.mentions()))
		if line != "" && !waits {
			return &cause{
				service: s.Name, what: fmt.Sprintf("%s logged %s", s.Name, quote(line)),
				hint: fmt.Sprintf("correct the error in the log of %s, which %s may be waiting for",
					s.Name, q.late.Name),
			}
		}
	}
	return nil
}

// startedEarly finds a service that exited because one that it needs did not yet listen.
func (q *inquiry) startedEarly() *cause {
	if !strings.HasSuffix(q.why.Message, "during boot") || !slices.ContainsFunc(q.late.log, refused.MatchString) {
		return nil
	}
	for _, s := range q.needed {
		if !s.Job && !slices.Contains(q.late.DependsOn, system.Dependency{Service: s.Name, Condition: system.Healthy}) {
			return &cause{hint: fmt.Sprintf("give %s `restart: on-failure`, or have it wait: a healthcheck on %s, and "+
				"`depends_on: {%[2]s: {condition: service_healthy}}`", q.late.Name, s.Name)}
		}
	}
	return nil
}

// symptoms are what is left when no cause is found: the first whose pattern matches the reason's message counts.
var symptoms = []struct {
	pattern *regexp.Regexp
	hint    string
}{
	{regexp.MustCompile(`(?i)starting \S+: .*no such file`),
		"correct the #! line of the program of NAME, or install the interpreter or loader that it names"},
	{regexp.MustCompile(`health check .*(not found|no such file|exit status 127)`),
		"give NAME the program that its healthcheck runs, or use another"},
	{regexp.MustCompile(`health check [^;]*deadline exceeded`),
		"raise the timeout of the healthcheck of NAME, or correct what that check waits for"},
	{regexp.MustCompile(`health check`),
		"correct the healthcheck of NAME or, if NAME is only slow, raise timeouts.boot"},
	{regexp.MustCompile(`the job \S+ has not finished`),
		"raise timeouts.boot if NAME is only slow; if it is not meant to end, it must not be a job"},
	{regexp.MustCompile(`status 127 during boot`), "give NAME the command that its log says was not found"},
	{regexp.MustCompile(`during boot|keeps exiting`), "correct what makes NAME exit, which its log should show"},
	{regexp.MustCompile(`no node says that it is the leader`),
		"correct what keeps the nodes from electing a leader or, if they need none, set client.route to pinned"},
	{regexp.MustCompile(`HTTP 5\d\d`), answersSo},
	{regexp.MustCompile(`\(timeout\)|deadline exceeded`),
		"NAME does not answer: check that client.type and client.tls fit its port, or raise workload.timeout"},
	{refused, "nothing listens on that port of NAME: " +
		"correct client.port or, if NAME is only slow, raise timeouts.boot"},
	{regexp.MustCompile(`reset by peer|EOF|broken pipe`),
		"NAME hangs up: check that client.type fits its port, and that client.tls is set just if that port has TLS"},
}

func (q *inquiry) symptom() *cause {
	for _, s := range symptoms {
		if s.pattern.MatchString(q.why.Message) {
			return &cause{hint: strings.ReplaceAll(s.hint, "NAME", q.late.Name)}
		}
	}
	return nil
}
