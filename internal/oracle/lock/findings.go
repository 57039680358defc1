package lock

import (
	"cmp"
	"fmt"
	"time"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

func twoHolders(first, second *hold, lease time.Duration) *oracle.Finding {
	ops := []*history.Op{first.Op, second.Op}
	steps := []oracle.Step{history.Order(first.Op, second.Op, "rt",
		"The acquire #%d succeeded, and then so did the acquire #%d.", first.Invoke, second.Invoke)}
	if first.Process == second.Process {
		steps = append(steps, history.Say("Process %d made both, but no token shows that the second renews the first.",
			first.Process))
	}
	if r := first.refused; r != nil {
		steps = append(steps, history.Say("A release of the first (#%d) failed, so it did not happen.", r.Invoke))
		ops = append(ops, r)
	}
	switch r := first.release; {
	case r == nil && first.refused == nil:
		steps = append(steps, history.Say("Nothing released the first."))
	case r == nil:
		steps = append(steps, history.Say("Nothing else released it."))
	default:
		steps = append(steps, history.Say(
			"The release of the first (#%d) was invoked only after the second succeeded.", r.Invoke))
		ops = append(ops, r)
	}
	if lease > 0 {
		steps = append(steps, history.Say(
			"The second succeeded %s after the first was invoked, which is within the lease of %s.",
			time.Duration(second.End-first.Start).Truncate(time.Microsecond), lease))
	}
	if second.until <= second.Return {
		steps = append(steps, history.Say("Nor can the second have ended before the first succeeded."))
	}
	return history.Violation(TwoHolders, "The lock"+first.OnKey()+" was acquired while it was held.", ops, steps...)
}

func staleToken(earlier, later *hold) *oracle.Finding {
	high, low := history.Brief(earlier.token), history.Brief(later.token)
	step := history.Order(earlier.Op, later.Op, "rt",
		"The acquire #%d returned %s before the acquire #%d began, which returned %s.",
		earlier.Invoke, high, later.Invoke, low)
	if later.Invoke < earlier.Return {
		step.Text = fmt.Sprintf("The acquire #%d returned %s before the hold of #%d can have ended. "+
			"So that hold came later, and yet its token is %s.", earlier.Invoke, high, later.Invoke, low)
	}
	message := fmt.Sprintf("The lock%s gave the token %s after it had given %s.", later.OnKey(), low, high)
	return history.Violation(StaleToken, message, []*history.Op{earlier.Op, later.Op}, step)
}

func repeatedToken(earlier, later *hold) *oracle.Finding {
	shared := history.Brief(later.token)
	step := history.Say("The acquires #%d and #%d both returned %s.", earlier.Invoke, later.Invoke, shared)
	message := fmt.Sprintf("The lock%s gave the token %s to two holds.", later.OnKey(), shared)
	return history.Violation(RepeatedToken, message, []*history.Op{earlier.Op, later.Op}, step)
}

// excused tells of two holds that overlap, unless a stray release ended one. It is nil if none can have.
func excused(first, second *hold) *oracle.Finding {
	stray := cmp.Or(first.stray, second.stray)
	if stray == nil {
		return nil
	}
	return &oracle.Finding{Status: oracle.Unknown, Message: fmt.Sprintf(
		"The acquires #%d and #%d held the lock%s at once. But if anyone may release it, the release #%d may have "+
			"freed it in between, though it was meant for neither. A lock that returns tokens leaves no such doubt.",
		first.Invoke, second.Invoke, first.OnKey(), stray.Invoke)}
}
