// Package log checks that a log has one value at each offset, for every reader, and that
// nothing acknowledged is lost, skipped or stored twice. Only final polls must be up to date.
package log

import (
	"cmp"
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/due"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// The classes of violation.
const (
	// LostSend: a final read lacks a record whose send was acknowledged before it began.
	LostSend = "lost-send"
	// InconsistentOffset: two values were seen or acknowledged at one offset.
	InconsistentOffset = "inconsistent-offset"
	// UnwrittenValue: a poll holds a value that nobody had sent, or whose send was refused.
	UnwrittenValue = "unwritten-value"
	// DuplicateRecord: with duplicates: forbid, a value is at more offsets than it was sent.
	DuplicateRecord = "duplicate-record"
	// VanishedRecord: a final read ends before a record that a poll had shown.
	VanishedRecord = "vanished-record"
	// SkippedRecord: a poll passes over a record.
	SkippedRecord = "skipped-record"
	// DisorderedPoll: a poll's offsets do not rise, or begin before the one that it asked for.
	DisorderedPoll = "disordered-poll"
	// DisorderedSend: in a Kafka test, a producer's later send is at an earlier offset.
	DisorderedSend = "disordered-send"
	// LateSend: with within, a poll finds nothing where a record was overdue.
	LateSend = "late-send"
)

// gravity orders the classes of a finding. One that is earlier often causes those after it.
var gravity = []string{
	LostSend, InconsistentOffset, UnwrittenValue, DuplicateRecord, VanishedRecord,
	SkippedRecord, DisorderedPoll, DisorderedSend, LateSend,
}

// Oracle is this model's oracle.
var Oracle = definition.OfHistory("log", check, "log", "kafka")

// checker holds what the keys of a history share.
type checker struct {
	options
	foreign bool
	// marked says that final polls are told by their marks, as in a world.
	marked  bool
	promise *due.Promise
	// quiet is the position after which no send began or ended, unless it was refused.
	quiet int64

	wrong history.Violations
	// open tells of the first thing that the history cannot decide.
	open *oracle.Finding

	records, acknowledged int64
	duplicates, lagging   sightings
	// jumps counts the polls of a Kafka test that did not go on from the last, and had a reason.
	jumps sightings
}

// sightings counts the times that one thing was let pass, and words the first.
type sightings struct {
	count   int64
	example string
}

func check(h definition.History, o options) (oracle.Finding, error) {
	groups, err := history.ByKey(h.Ops)
	if err != nil {
		return oracle.Finding{}, err
	}
	c := &checker{options: o, foreign: h.Foreign, quiet: -1}
	var passed *oracle.Finding
	switch isKafka := slices.ContainsFunc(h.Ops, func(op *history.Op) bool { return op.IsKafka() || op.Assigns() }); {
	case !isKafka:
		passed, err = c.judgeRequests(h, groups)
	case o.Within > 0:
		err = errors.New("within cannot be judged in a Kafka test, whose polls do not say which offsets they ask for")
	default:
		passed, err = c.judgeKafka(h.Ops)
	}
	if err != nil {
		return oracle.Finding{}, err
	}
	late := c.promise.Finding(LateSend)
	c.wrong.Add(late)
	slices.SortFunc(c.wrong, func(a, b oracle.Anomaly) int {
		return slices.Index(gravity, a.Class) - slices.Index(gravity, b.Class)
	})
	return *cmp.Or(c.wrong.Finding(), late, c.open, passed), nil
}

// noteSend moves quiet past a send.
func (c *checker) noteSend(op *history.Op) {
	if op.Type != oracle.Fail {
		c.quiet = max(c.quiet, op.Invoke, op.Return)
	}
}
