package queue

import (
	"fmt"
	"time"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// note counts the elements of some enqueues.
func (s *sightings) note(enqueues []*history.Op) {
	if s.count += len(enqueues); s.example == "" && len(enqueues) > 0 {
		s.example = named(enqueues[0])
	}
}

func named(enqueue *history.Op) string {
	return fmt.Sprintf("%s%s (#%d)", history.Brief(enqueue.Value), enqueue.OnKey(), enqueue.Invoke)
}

// violation returns the first, if there is any, and says how many there are in all, or at least.
func (s sightings) violation(what string, mayBeMore bool) *oracle.Finding {
	bound := ""
	if mayBeMore {
		bound = "at least "
	}
	if s.count > max(s.told, 1) && s.first != nil {
		s.first.Message += fmt.Sprintf(" In all, %s%d %s.", bound, s.count, what)
	}
	return s.first
}

func unknown(format string, args ...any) *oracle.Finding {
	return &oracle.Finding{Status: oracle.Unknown, Message: fmt.Sprintf(format, args...)}
}

// unsought tells of an element that never came out, and that no drain looked for to its end.
func (k *key) unsought(enqueue *history.Op) *oracle.Finding {
	why := "no final drain that began after it found the queue empty"
	switch e := k.ending; {
	case e.unfinished != nil:
		why = fmt.Sprintf("the last dequeue (#%d) did not find the queue empty", e.unfinished.Invoke)
	case e.unanswered != nil:
		why = fmt.Sprintf("%s did not answer the final drain (#%d)",
			history.Brief([]byte(e.unanswered.Node)), e.unanswered.Invoke)
	case e.early != nil:
		why = fmt.Sprintf("the last %s (#%d) began within %s of the last write, too soon to be final",
			e.early.F, e.early.Invoke, time.Duration(k.Within))
	}
	return unknown("The acknowledged element %s never came out, but %s. So whether it was kept is not known.",
		named(enqueue), why)
}

func unaccounted(drain, enqueue *history.Op) *oracle.Finding {
	return unknown("The acknowledged element %s never came out, but the outcome of the drain #%d is unknown, "+
		"and that may have taken any number.", named(enqueue), drain.Invoke)
}

// poorlyExcused tells of missing elements of which only idle dequeues can have taken some.
func poorlyExcused(missing []*history.Op, excuses int, empty *history.Op) *oracle.Finding {
	return unknown("%s never came out, such as %s. Dequeues of unknown outcome can have taken %d before the drain "+
		"found the queue empty (#%d). So %d must have been lost, or else slow to show, "+
		"and taken by such a dequeue after that.",
		history.Counted(len(missing), "acknowledged element"), named(missing[0]), excuses, empty.Invoke,
		len(missing)-excuses)
}

func endless(last *history.Op) *oracle.Finding {
	return unknown("The final drain%s did not find the queue empty: its last dequeue (#%d) returned %s. "+
		"So what else it held is not known.", last.OnKey(), last.Invoke, history.Brief(last.Value))
}

// unseen tells of a history that would have passed even if the queue had lost most of its elements.
func (c *checker) unseen() *oracle.Finding {
	switch {
	case c.forbidsLosses() && c.doubtful > c.exposed:
		return unknown("Of %s, %d never came out, such as %s. So many dequeues have an unknown outcome that "+
			"they excuse these and more, so a loss could not have been seen.",
			history.Counted(c.acknowledged, "acknowledged element"), c.excused.count, c.excused.example)
	case c.delivered == 0:
		return unknown("No element came out, so nothing shows that the queue keeps any.")
	}
	return nil
}

// passed says what held, and what the options let pass.
func (c *checker) passed() *oracle.Finding {
	missing := c.lost.count + c.excused.count + c.undrained.count
	f := &oracle.Finding{Status: oracle.OK, Message: fmt.Sprintf(
		"Of %s, %d came out, and nothing came out that had not been enqueued.",
		history.Counted(c.acknowledged, "acknowledged element"), c.acknowledged-missing)}
	if c.duplicates.count == 0 {
		f.Message += " None came out again."
	}
	tolerate := func(s sightings, kind, noun, text string) {
		if s.count > 0 {
			text = fmt.Sprintf(text, history.Counted(s.count, noun), s.example)
			f.Tolerated = append(f.Tolerated, oracle.Note{Kind: kind, Count: int64(s.count), Text: text})
		}
	}
	const stricter = ", such as %s; `delivery: exactly-once` makes that a FAIL."
	tolerate(c.duplicates, "duplicates", "dequeue", "%s repeated an element that had already come out"+stricter)
	tolerate(c.lost, "lost", "element", "%s went in and never came out"+stricter)
	tolerate(c.excused, "excused", "element",
		"%s never came out, such as %s; a dequeue of unknown outcome may have taken each.")
	tolerate(c.undrained, "undrained", "element",
		"%s never came out, such as %s; no drain is known to have looked for them all.")
	if c.forbidsDuplicates() {
		f.Tolerated = append(f.Tolerated, c.unwatched())
	}
	f.Tolerated = append(f.Tolerated, c.promise.Notes()...)
	return f
}

// unwatched tells how soon an element had to come out again to be seen.
func (c *checker) unwatched() oracle.Note {
	text := "An element that comes out again after the drain is not seen"
	if c.watched > 0 {
		text += fmt.Sprintf(", and none was watched for more than %s after it came out",
			(c.watched + time.Millisecond - 1).Truncate(time.Millisecond))
	}
	text += "; a test must outlast the redelivery timeout."
	return oracle.Note{Kind: "redelivery-untested", Count: 1, Text: text}
}
