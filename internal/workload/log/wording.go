package log

import (
	"fmt"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

var anomalies = map[string]workload.Anomaly{
	"lost-send": {
		Meaning: "The system said that it had stored a record, and later did not have it.",
		F:       Poll.F, Blame: "a record is missing",
	},
	"inconsistent-offset": {Meaning: "Clients were told of two different values at one offset of a log."},
	"duplicate-record":    {Meaning: "The system stored a value at more offsets than it was asked to."},
	"vanished-record": {
		Meaning: "A client saw a record, and later the system did not have it.",
		F:       Poll.F, Blame: "a record is gone",
	},
	"skipped-record": {
		Meaning: "A poll went past a record without returning it, so a reader that goes on from there never sees it.",
		F:       Poll.F, Blame: "a record is skipped",
	},
	"disordered-poll": {
		Meaning: "A poll returned records out of order, or from before the offset where it had to begin.",
		F:       Poll.F, Blame: "it went back",
	},
	"disordered-send": {Meaning: "A client's later send was stored before its earlier one."},
	"late-send": {
		Meaning: "The system said that it had taken a record, and took longer to show it than was promised.",
		F:       Poll.F, Blame: "a record is overdue",
	},
	"unwritten-value": workload.UnwrittenValue,
}

func describe(op oracle.Op) (phrases []string) {
	// A witness has its values as the file spells them.
	if value, err := history.Canonical(op.Value); err == nil {
		op.Value = value
	}
	steps := stepsOf(&history.Op{Op: op})
	for _, s := range steps {
		switch {
		case s.blind:
			phrases = append(phrases, "poll")
		case s.sends():
			phrases = append(phrases, sendPhrase(s.key, s.value, s.offset))
		default:
			phrases = append(phrases, fmt.Sprintf("poll %s → %s", s.key, s.page))
		}
	}
	poll := workload.Phrase(oracle.Op{F: Poll.F, Key: op.Key})
	switch {
	case steps != nil:
	case (&history.Op{Op: op}).IsKafka():
		phrases = []string{"poll → nothing"}
	case op.F == Send.F && op.Type == oracle.Ok:
		phrases = []string{sendPhrase(op.Key, op.Asked, op.Value)}
	case op.F == Send.F:
		phrases = []string{sendPhrase(op.Key, op.Value, nil)}
	case op.F == Poll.F && op.Type == oracle.Ok:
		phrases = []string{fmt.Sprintf("%s from %s → %s", poll, op.Asked, op.Value)}
	case op.F == Poll.F:
		phrases = []string{fmt.Sprintf("%s from %s", poll, op.Value)}
	}
	return phrases
}

func sendPhrase(key string, value, offset []byte) string {
	phrase := "send " + string(value)
	if key != "" {
		phrase += " to " + key
	}
	if offset != nil {
		phrase += " → offset " + string(offset)
	}
	return phrase
}
