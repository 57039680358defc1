package log

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

func (k *key) valueOf(r *record) []byte { return k.numbers.Values[r.element] }

// text is a record's value, to fit a sentence.
func (k *key) text(r *record) string { return history.Brief(k.valueOf(r)) }

// of is the phrase that names the key, or "" if it has none.
func (k *key) of(word string) string {
	if k.name == "" {
		return ""
	}
	return " " + word + " key " + history.Brief([]byte(k.name))
}

// called names an element by its send.
func (k *key) called(element int32) string {
	return "send of " + history.Brief(k.numbers.Values[element]) + k.of("to")
}

// told says how a record is known.
func (k *key) told(r *record) string {
	switch op := r.proof(); {
	case op != r.acknowledged:
		return fmt.Sprintf("The poll #%d shows %s at offset %d", op.Invoke, k.text(r), r.offset)
	case op.Type != oracle.Ok:
		return fmt.Sprintf("#%d put %s at offset %d, and took effect, since a poll shows one of its values",
			op.Invoke, k.text(r), r.offset)
	}
	return fmt.Sprintf("The send of %s (#%d) was acknowledged at offset %d", k.text(r), r.acknowledged.Invoke, r.offset)
}

// asked says where a page had to begin.
func asked(p *page) string {
	switch {
	case p.op.Asked != nil:
		return fmt.Sprintf("asks from offset %d", p.from)
	case p.after == p.op:
		return fmt.Sprintf("had itself got to offset %d", p.from-1)
	case p.after != nil:
		return fmt.Sprintf("follows its client's poll #%d, which got to offset %d,", p.after.Invoke, p.from-1)
	}
	return fmt.Sprintf("begins at offset %d", p.first)
}

// around shows a page, and keeps in sight its records on each side of an offset.
func around(p *page, offset int64) string {
	var beside [2][]byte
	for pair := range history.Elements(p.list) {
		written, _, _ := history.Pair(pair)
		if at, _ := offsetOf(written); at < offset {
			beside[0] = pair
		} else if beside[1] == nil {
			beside[1] = pair
		}
	}
	return history.Showing(p.list, beside[:]...)
}

// pointing is a step with an arrow to the poll at fault, from the operation whose record it had to follow, if that
// is another.
func pointing(from, poll *history.Op, format string, args ...any) oracle.Step {
	switch {
	case from == nil || from == poll:
		return history.Say(format, args...)
	case endedBefore(from, poll):
		return history.Order(from, poll, "rt", format, args...)
	}
	return history.Order(from, poll, "offset", format, args...)
}

func (k *key) inconsistent(a, b *record) *oracle.Finding {
	if b.proof().Invoke < a.proof().Invoke {
		a, b = b, a
	}
	message := fmt.Sprintf("Offset %d%s holds both %s and %s.", a.offset, k.of("of"), k.text(a), k.text(b))
	return history.Violation(InconsistentOffset, message, []*history.Op{a.proof(), b.proof()},
		history.Say("%s.", k.told(a)), history.Say("%s.", k.told(b)))
}

func (k *key) unsent(r *record) *oracle.Finding {
	e, poll := &k.elements[r.element], r.shownBy
	shows := fmt.Sprintf("The poll #%d shows %s at offset %d", poll.Invoke, k.text(r), r.offset)
	message := fmt.Sprintf("A poll%s shows %s, which had not been sent.", k.of("of"), k.text(r))
	switch {
	case e.tried != nil:
		return history.Violation(UnwrittenValue, message, []*history.Op{poll, e.tried},
			history.Order(poll, e.tried, "rt",
				"%s, but finished before the first send of it (#%d) began.", shows, e.tried.Invoke))
	case e.refused != nil:
		message = fmt.Sprintf("A poll%s shows %s, whose send was refused.", k.of("of"), k.text(r))
		return history.Violation(UnwrittenValue, message, []*history.Op{poll, e.refused},
			history.Say("%s, but its send (#%d) failed, so it did not happen.", shows, e.refused.Invoke))
	}
	return history.Violation(UnwrittenValue, message, []*history.Op{poll},
		history.Say("%s, and nothing sends it there.", shows))
}

func (k *key) twice(a, b *record) string {
	return fmt.Sprintf("%s at offsets %d and %d%s",
		k.text(a), min(a.offset, b.offset), max(a.offset, b.offset), k.of("of"))
}

func (k *key) duplicate(a, b *record) *oracle.Finding {
	e := &k.elements[a.element]
	message := fmt.Sprintf("One send was stored twice: there is %s.", k.twice(a, b))
	if e.tries != 1 || e.records > 2 {
		message = fmt.Sprintf("The value %s%s is at %d offsets, for %s.",
			k.text(a), k.of("of"), e.records, history.Counted(int64(e.tries), "send"))
	}
	return history.Violation(DuplicateRecord, message, []*history.Op{e.tried, a.proof(), b.proof()},
		history.Say("%s.", k.told(a)), history.Say("%s.", k.told(b)))
}

func (k *key) disorderedPoll(p *page) *oracle.Finding {
	if p.rises {
		return history.Violation(DisorderedPoll,
			fmt.Sprintf("A poll%s went back to offset %d, where it had to begin at %d.", k.of("of"), p.first, p.from),
			[]*history.Op{p.after, p.op},
			pointing(p.after, p.op, "The poll #%d %s and returns %s.", p.op.Invoke, asked(p), around(p, p.first)))
	}
	var earlier, later []byte
	var high, low int64
	for pair := range history.Elements(p.list) {
		written, _, _ := history.Pair(pair)
		earlier, later, high = later, pair, low
		if low, _ = offsetOf(written); earlier != nil && low <= high {
			break
		}
	}
	return history.Violation(DisorderedPoll,
		fmt.Sprintf("A poll%s has offset %d after offset %d.", k.of("of"), low, high),
		[]*history.Op{p.op},
		history.Say("The poll #%d returns %s.", p.op.Invoke, history.Showing(p.list, earlier, later)))
}

func (k *key) disorderedSend(earlier, later *history.Op, a, b *record) *oracle.Finding {
	message := fmt.Sprintf("A client sent %s and then %s%s, but they are at offsets %d and %d.",
		k.text(a), k.text(b), k.of("to"), a.offset, b.offset)
	order := history.Say("#%d sends %s before %s.", later.Invoke, k.text(a), k.text(b))
	if earlier != later {
		order = history.Order(earlier, later, "rt", "#%d sent %s before the same client's #%d sent %s.",
			earlier.Invoke, k.text(a), later.Invoke, k.text(b))
	}
	return history.Violation(DisorderedSend, message, []*history.Op{earlier, later, a.proof(), b.proof()},
		order, history.Say("%s.", k.told(a)), history.Say("%s.", k.told(b)))
}

func (k *key) skipped(p *page, r *record) *oracle.Finding {
	message := fmt.Sprintf("A poll%s passed over %s at offset %d.", k.of("of"), k.text(r), r.offset)
	after := p.after
	if r.offset > p.first {
		after = nil
	}
	begins := *p
	begins.after = after
	steps := []oracle.Step{
		history.Say("%s.", k.told(r)),
		pointing(r.proof(), p.op, "The poll #%d %s and returns %s.", p.op.Invoke, asked(&begins), around(p, r.offset)),
	}
	if send := r.acknowledged; send != nil && send.Return > p.op.Invoke {
		steps = append(steps, history.Say(
			"That send had not ended when the poll began. A record must show before any at a higher offset does, "+
				"since a reader that has gone past it never comes back."))
	}
	return history.Violation(SkippedRecord, message, []*history.Op{r.proof(), after, p.op}, steps...)
}

func (k *key) loss(element int32) string {
	return "The acknowledged " + k.called(element) + " was lost."
}

// lostWithin tells of a record that a final poll passes over.
func (k *key) lostWithin(p *page, r *record) *oracle.Finding {
	return history.Violation(LostSend, k.loss(r.element), []*history.Op{r.acknowledged, p.op},
		history.Order(r.acknowledged, p.op, "rt", "%s before the final poll #%d began, which %s and returns %s.",
			k.told(r), p.op.Invoke, asked(p), around(p, r.offset)))
}

// lostAfter tells of the records that an empty page had to hold.
func (k *key) lostAfter(p *page, owed func(*record) bool) *oracle.Finding {
	const shown = 3
	lost := slices.DeleteFunc(slices.Clone(k.holders[k.rank(p.from):]), func(r *record) bool { return !owed(r) })
	ops, message := []*history.Op{p.op}, k.loss(lost[0].element)
	if len(lost) > 1 {
		message = fmt.Sprintf("%d acknowledged sends%s were lost.", len(lost), k.of("to"))
	}
	var steps []oracle.Step
	for _, r := range lost[:min(shown, len(lost))] {
		ops = append(ops, r.acknowledged)
		steps = append(steps, history.Order(r.acknowledged, p.op, "rt",
			"%s before the final poll #%d began, which finds nothing from offset %d on.",
			k.told(r), p.op.Invoke, p.from))
	}
	if !k.marked {
		steps = append(steps, history.Say(
			"No poll is marked final. That one counts as final because it began after every send had ended, "+
				"and no poll ever shows what it lacks."))
	}
	return history.Violation(LostSend, message, ops, steps...)
}

func (k *key) vanished(p *page, r *record) *oracle.Finding {
	message := fmt.Sprintf("The value %s was seen at offset %d%s, and then vanished.", k.text(r), r.offset, k.of("of"))
	return history.Violation(VanishedRecord, message, []*history.Op{k.elements[r.element].tried, r.shownBy, p.op},
		history.Order(r.shownBy, p.op, "rt",
			"The poll #%d shows it, and finished before the final poll #%d began, "+
				"which finds nothing from offset %d on.",
			r.shownBy.Invoke, p.op.Invoke, p.from))
}

// passedBy tells of a record of a Kafka test that the consumers went past.
func (k *topic) passedBy(r, later *record) *oracle.Finding {
	return history.Violation(LostSend, k.loss(r.element), []*history.Op{r.acknowledged, later.shownBy},
		history.Say("%s.", k.told(r)),
		pointing(r.acknowledged, later.shownBy,
			"The poll #%d got as far as offset %d, and no successful poll shows %s.",
			later.shownBy.Invoke, later.offset, k.text(r)))
}

// neverPolled tells of a send of a Kafka test that even the final polls did not show.
func (k *topic) neverPolled(send *history.Op, element int32) *oracle.Finding {
	return history.Violation(LostSend, k.loss(element), []*history.Op{send, k.end}, history.Order(send, k.end, "rt",
		"No successful poll shows the %s (#%d). "+
			"After every send had ended, the final poll #%d found no more of that key.",
		k.called(element), send.Invoke, k.end.Invoke))
}
