package set

import (
	"fmt"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// passed says what held, and what the options let pass.
func (c *checker) passed() *oracle.Finding {
	f := &oracle.Finding{Status: oracle.OK, Message: "Every acknowledged element was kept, and no other appeared."}
	if c.Duplicates == forbid {
		f.Message += " None appeared more often than it was added."
	}
	if c.Seen == stays {
		f.Message += " Each final read held all that earlier reads had shown."
	}
	if c.lastIsFinal {
		f.Message += " No read is marked final, so only the last had to hold them all."
	}
	tolerate := func(s sightings, kind, what, setting string) {
		if s.count > 0 {
			text := fmt.Sprintf("%s %s, such as %s; %s makes that a FAIL.",
				history.Counted(s.count, "element"), what, s.example, setting)
			f.Tolerated = append(f.Tolerated, oracle.Note{Kind: kind, Count: s.count, Text: text})
		}
	}
	tolerate(c.duplicates, "duplicates", "had duplicates in a read", "`duplicates: forbid`")
	tolerate(c.vanished, "vanished", "whose add was not acknowledged showed and then vanished", "`seen: stays`")
	if c.stale.count > 0 {
		f.Tolerated = append(f.Tolerated, oracle.Note{Kind: "stale-reads", Count: c.stale.count, Text: fmt.Sprintf(
			"%s lacked an acknowledged element that an earlier read had shown, such as %s; a set allows stale reads.",
			history.Counted(c.stale.count, "read"), c.stale.example)})
	}
	if c.doubt != nil {
		f.Tolerated = append(f.Tolerated, oracle.Note{Kind: "closing-read", Text: c.doubt.Message})
	}
	f.Tolerated = append(f.Tolerated, c.promise.Notes()...)
	return f
}

func (k *key) unread(what string, v []byte, op *history.Op) *oracle.Finding {
	f := &oracle.Finding{Status: oracle.Unknown, Message: fmt.Sprintf(
		"No final read began after %s %s%s (#%d), so whether it was kept is not known.",
		what, history.Brief(v), op.OnKey(), op.Invoke)}
	for _, read := range slices.Backward(k.reads) {
		if k.isFinal(read) && k.promise.Early(read) && read.Invoke > op.Return {
			f.Message += fmt.Sprintf(" The read #%d began within %s of the last write, too soon to be final.",
				read.Invoke, time.Duration(k.Within))
			break
		}
	}
	return f
}

func loss(read *history.Op, lost []*history.Op) *oracle.Finding {
	const shown = 3
	ops := []*history.Op{read}
	var steps []oracle.Step
	for _, add := range lost[:min(shown, len(lost))] {
		ops = append(ops, add)
		steps = append(steps, history.Order(add, read, "rt",
			"The add of %s (#%d) was acknowledged before the final read (#%d) began, and is not in it.",
			history.Brief(add.Value), add.Invoke, read.Invoke))
	}
	message := fmt.Sprintf("The acknowledged add of %s%s was lost.", history.Brief(lost[0].Value), read.OnKey())
	if len(lost) > 1 {
		message = fmt.Sprintf("%d acknowledged adds%s were lost.", len(lost), read.OnKey())
	}
	return history.Violation(LostAdd, message, ops, steps...)
}

func unadded(read *history.Op, v []byte, e element) *oracle.Finding {
	text := history.Brief(v)
	ops := []*history.Op{read}
	why := history.Say("The read (#%d) holds %s, and no operation adds it.", read.Invoke, text)
	switch {
	case len(e.tries) > 0:
		ops, why = append(ops, e.tries[0]), history.Order(read, e.tries[0], "rt",
			"The read (#%d) holds %s, but finished before the first add of it (#%d) began.",
			read.Invoke, text, e.tries[0].Invoke)
	case e.refused != nil && e.refused.Invoke < read.Return:
		ops, why = append(ops, e.refused), history.Say(
			"The read (#%d) holds %s, but its add (#%d) failed, so it did not happen.",
			read.Invoke, text, e.refused.Invoke)
	}
	message := fmt.Sprintf("A read%s holds %s, which had not been added.", read.OnKey(), text)
	return history.Violation(UnwrittenValue, message, ops, why)
}

// duplicate tells that a read holds v more often than there were adds of it.
func duplicate(read *history.Op, v []byte, adds []*history.Op) (f *oracle.Finding, example string) {
	held := 0
	for other := range history.Elements(read.Value) {
		if string(other) == string(v) {
			held++
		}
	}
	text := history.Brief(v)
	step := history.Order(adds[0], read, "wr", "The read (#%d) holds %s %s, and it had been added only %s (#%d).",
		read.Invoke, text, times(held), times(len(adds)), adds[0].Invoke)
	message := fmt.Sprintf("A read%s holds %s %s, and it was added only %s.",
		read.OnKey(), text, times(held), times(len(adds)))
	ops := append([]*history.Op{read}, adds[:min(len(adds), history.Handful-1)]...)
	example = fmt.Sprintf("%s%s, which #%d holds %s", text, read.OnKey(), read.Invoke, times(held))
	return history.Violation(DuplicateElement, message, ops, step), example
}

func times(n int) string {
	switch n {
	case 1:
		return "once"
	case 2:
		return "twice"
	}
	return fmt.Sprint(n, " times")
}

func vanishing(final *history.Op, v []byte, e element) (f *oracle.Finding, example string) {
	text, shown := history.Brief(v), e.shownBy
	step := history.Order(shown, final, "rt",
		"The read (#%d) holds %s, and finished before the final read (#%d) began, which lacks it.",
		shown.Invoke, text, final.Invoke)
	message := fmt.Sprintf("The element %s%s was seen, and then vanished.", text, final.OnKey())
	example = fmt.Sprintf("%s%s, which #%d holds and the final read #%d lacks",
		text, final.OnKey(), shown.Invoke, final.Invoke)
	return history.Violation(VanishedElement, message, []*history.Op{e.tries[0], shown, final}, step), example
}
