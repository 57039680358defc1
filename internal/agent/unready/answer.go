package unready

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

var (
	// probed comes before each error that a client met.
	probed = regexp.MustCompile(`did not (?:serve|accept)[^(]*\(`)
	// silence is an error for which nothing at all came back.
	silence = regexp.MustCompile(`(?i)timed? ?out|deadline exceeded`)
	// noAnswer is an error of a connection, unless it is in the body of an answer.
	noAnswer = regexp.MustCompile(silence.String() + `|refused|no route|unreachable|reset by peer|\bEOF\b|broken pipe`)
	status   = regexp.MustCompile(`^(client\.setup\S+ \S+ )?HTTP \d{3}\b`)
)

const answersSo = "correct what makes NAME answer so or, if it is only slow, raise timeouts.boot"

// hasHint reports whether the reason came with a hint of its own, as for an error that a client knows.
func (q *inquiry) hasHint() bool { return q.why.Hint != schema.WorldNotReady.Reason("").Hint }

// answered reports whether the late node answered a client, with an error or with something that does not fit.
func (q *inquiry) answered() bool {
	return slices.ContainsFunc(probed.Split(q.why.Message, -1)[1:], func(said string) bool {
		return status.MatchString(said) || !noAnswer.MatchString(said)
	})
}

// answer is the cause that the late node's own answer gives.
func (q *inquiry) answer() *cause {
	if q.hasHint() {
		return &cause{hint: q.why.Hint}
	} else if !q.answered() {
		return nil
	}
	found := cmp.Or(q.symptom(), &cause{hint: strings.ReplaceAll(answersSo, "NAME", q.late.Name)})
	found.vague = true
	return found
}

// lostFrames finds that the switch lost so much that it could be why nothing answered. TCP mends a few losses.
func (q *inquiry) lostFrames() *cause {
	const fewest, oneIn = 10, 20
	all := q.LostFrames + q.ForwardedFrames
	if q.LostFrames < max(fewest, all/oneIn) || q.answer() != nil || !silence.MatchString(q.why.Message) {
		return nil
	}
	return &cause{
		what: fmt.Sprintf("thesis's own switch lost %d of %d frames, so this host may be the cause", q.LostFrames, all),
		hint: "lower --parallel, or use a host with time to spare; " +
			"without root, also raise the host's net.core.rmem_max to 8388608",
	}
}
