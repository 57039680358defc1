package log

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// catchingUp is less than the ten seconds after which Maelstrom cuts its final polls off. They stop
// sooner only when each client has been shown the highest offset of every key.
const catchingUp = 9 * time.Second

// judgeUnseen judges the sends that no successful poll showed, and returns the finding that holds if
// nothing is wrong or open.
func (t *kafkaTest) judgeUnseen(ops []*history.Op) *oracle.Finding {
	caughtUp := t.findEnds(ops)
	var unseen sightings
	for _, k := range t.topics {
		t.judgePassedBy(k)
		for _, s := range k.sends {
			if s.op.Type != oracle.Ok || k.elements[s.element].shown {
				continue
			}
			if unseen.count++; unseen.count == 1 {
				unseen.example = fmt.Sprintf("%s (#%d)", k.called(s.element), s.op.Invoke)
			}
			if k.end != nil && t.unrecorded == 0 && !t.wrong.Has(LostSend) {
				t.wrong.Add(k.neverPolled(s.op, s.element))
			}
		}
	}
	if unseen.count > 0 && (!caughtUp || 2*unseen.count > t.acknowledged) {
		t.open = cmp.Or(t.open, t.unpolled(unseen))
	}
	var unread sightings
	if t.unrecorded == 0 && len(t.wrong) == 0 {
		unread = t.judgeRereads()
	}
	return t.passedKafka(unseen, unread)
}

// rereads reports whether a poll is by a client that had been sent back to the key's beginning for its final polls.
func (k *topic) rereads(poll *history.Op) bool {
	at, rewound := k.rewound[poll.Process]
	return rewound && at < poll.Invoke
}

// judgeRereads counts the keys with a record that no poll showed again once every send had ended. Where some clients
// began a key again, only their polls count, and if one of them found no more, the history is open.
// It follows a history in which nothing is wrong.
func (t *kafkaTest) judgeRereads() (keys sightings) {
	for _, k := range t.topics {
		var late []*page
		for i, p := range k.pages {
			if k.rereads(p.op) || len(k.rewound) == 0 && p.op.Invoke > t.quiet {
				late = append(late, &k.pages[i])
			}
		}
		r := k.firstUnread(late)
		if r == nil {
			continue
		}
		if keys.count++; keys.count == 1 {
			keys.example = fmt.Sprintf("offset %d%s", r.offset, k.of("of"))
		}
		if t.open == nil && k.rereadEnd != nil {
			t.open = k.unread(r, fmt.Sprintf(
				"The final polls began again at the beginning, and #%d found no more, but none showed",
				k.rereadEnd.Invoke))
		}
	}
	return keys
}

// judgePassedBy judges each record that no successful poll showed, though one showed a later record.
func (t *kafkaTest) judgePassedBy(k *topic) {
	beyond := k.onward(func(r *record) *history.Op { return r.shownBy })
	for i, r := range k.holders {
		later := beyond[i+1]
		switch {
		case r.acknowledged == nil || k.elements[r.element].shown || later == nil || t.wrong.Has(LostSend):
		case t.blind == nil || t.blind.Invoke > later.shownBy.Return:
			t.wrong.Add(k.passedBy(r, later))
		case k.end != nil && t.unrecorded == 0:
			t.wrong.Add(k.neverPolled(r.acknowledged, r.element))
		case t.open == nil:
			t.open = k.unread(r, "Some polls have no result in this file, and none of the others showed")
		}
	}
}

// findEnds follows the final polls: those of a client that, after every send had ended, was assigned its keys from
// their beginning, or all of them. It reports whether they caught up, though their results are not recorded.
func (t *kafkaTest) findEnds(ops []*history.Op) (caughtUp bool) {
	written := slices.DeleteFunc(slices.Clone(t.topics), func(k *topic) bool {
		return !slices.ContainsFunc(k.sends, func(s send) bool { return s.op.Type == oracle.Ok })
	})
	// reading holds the keys of each such client in which it has not yet met the end.
	reading := map[int64]map[*topic]bool{}
	var began, ended int64
	for _, op := range ops {
		ended = max(ended, op.Start, op.End)
		switch keys := reading[op.Process]; {
		case op.Invoke <= t.quiet || op.Type != oracle.Ok:
		case op.Assigns():
			delete(reading, op.Process)
			keys = t.keysOf(op)
			if op.Moved || !slices.ContainsFunc(written, func(k *topic) bool { return !keys[k] }) {
				reading[op.Process], began = keys, cmp.Or(began, op.Start)
			}
			for k := range keys {
				if op.Moved && op.F == "assign" {
					k.rewound[op.Process] = cmp.Or(k.rewound[op.Process], op.Invoke)
				}
			}
		case keys != nil && op.IsKafka():
			caughtUp = t.endAt(op, keys) || caughtUp
		}
	}
	return caughtUp && began > 0 && time.Duration(ended-began) < catchingUp
}

// endAt ends those of a client's keys of which a final poll has no record. It reports whether the poll's
// result is not recorded.
func (t *kafkaTest) endAt(op *history.Op, keys map[*topic]bool) (unrecorded bool) {
	more := map[*topic]bool{}
	for written := range history.Elements(op.Value) {
		step, _ := history.ReadKafkaStep(written)
		unrecorded = unrecorded || step.Polled == nil
		for name, list := range history.Entries(step.Polled) {
			if history.IsList(list) && len(list) > len("[]") {
				more[t.topic(name)] = true
			}
		}
	}
	maps.DeleteFunc(keys, func(k *topic, _ bool) bool {
		if !unrecorded && !more[k] {
			if k.end = cmp.Or(k.end, op); k.rereads(op) {
				k.rereadEnd = cmp.Or(k.rereadEnd, op)
			}
		}
		return !unrecorded && !more[k]
	})
	return unrecorded
}
