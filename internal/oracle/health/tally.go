package health

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/oracle/health/logread"
	"github.com/thesis/thesis/pkg/oracle"
)

// The kinds of note that no-panic-log writes.
const (
	survived = "logged-exceptions"
	unclear  = "unclear-tracebacks"
	ignored  = "ignored-panics"
	excused  = "excused-panics"
)

// maxClasses is how many classes of one log get a note each. The rest share one.
const maxClasses = 10

// tally counts what one log held that was let pass.
type tally []tallied

type tallied struct {
	kind, class  string
	count, fatal int64
	first        logread.Report
}

func (t *tally) add(kind string, r logread.Report) {
	class := ""
	find := func() int {
		return slices.IndexFunc(*t, func(e tallied) bool { return e.kind == kind && e.class == class })
	}
	if kind == survived {
		if class = what(r); find() < 0 && len(*t) >= maxClasses {
			class = ""
		}
	}
	at := find()
	if at < 0 {
		at, *t = len(*t), append(*t, tallied{kind: kind, class: class, first: r})
	}
	if (*t)[at].count++; r.Ended != logread.Nobody {
		(*t)[at].fatal++
	}
}

func (t tally) notes(service string) (notes []oracle.Note) {
	for _, e := range t {
		times := fmt.Sprintf("%d times", e.count)
		if e.count == 1 {
			times = "once"
		}
		var text string
		switch e.kind {
		case survived:
			if text = cmp.Or(e.class, "other exceptions") + " " + times; e.fatal > 0 {
				text += fmt.Sprintf(" (%d ended a thread or a process)", e.fatal)
			}
		case unclear:
			text = "a traceback whose end cannot be told " + times
		case ignored:
			text = "what the option ignore matches " + times
		case excused:
			text = "a panic that a fault excuses " + times
		}
		text = fmt.Sprintf("%s logged %s, first at line %d", service, text, e.first.Last.Line)
		if e.kind != unclear && e.first.Text != "" {
			text += fmt.Sprintf(": %.100q", e.first.Text)
		}
		notes = append(notes, oracle.Note{Kind: e.kind, Count: e.count, Text: text + "."})
	}
	return notes
}
