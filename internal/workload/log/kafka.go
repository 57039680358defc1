package log

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// step is what an operation of a Kafka test did to one key: a send, or a poll that returned records.
// A poll whose result is not recorded is one step that is blind.
type step struct {
	key string
	// value and offset are a send's. The offset is nil if it was not told.
	value, offset json.RawMessage
	page          json.RawMessage
	blind         bool
}

func stepsOf(op *history.Op) (steps []step) {
	if !op.IsKafka() {
		return nil
	}
	for written := range history.Elements(op.Value) {
		switch s, _ := history.ReadKafkaStep(written); {
		case s.Sends:
			steps = append(steps, step{key: history.Text(s.Key), value: s.Value, offset: s.Offset})
		case s.Polled == nil:
			steps = append(steps, step{blind: true})
		default:
			for name, page := range history.Entries(s.Polled) {
				if workload.HasElements(page) {
					steps = append(steps, step{key: history.Text(name), page: page})
				}
			}
		}
	}
	return steps
}

func (s step) sends() bool { return s.value != nil }

// message is a value of one key.
type message struct{ key, value string }

// kafkaTest is what must be known of the whole of such a test to translate any of it.
type kafkaTest struct {
	// shown holds the offsets at which successful polls show each message, and sends counts those not refused.
	shown map[message][]int64
	sends map[message]int
	// written holds the keys that have an acknowledged send.
	written map[string]bool
	// quiet is the position of the last send, and firstBlind that of the first poll with no recorded result.
	quiet, firstBlind int64
	// unrecorded says that such a poll succeeded.
	unrecorded             bool
	subscribes, rebalances bool
}

func survey(ops []*history.Op) *kafkaTest {
	t := &kafkaTest{
		shown: map[message][]int64{}, sends: map[message]int{}, written: map[string]bool{}, firstBlind: history.Forever,
		quiet: quietFrom(ops, func(op *history.Op) bool { return slices.ContainsFunc(stepsOf(op), step.sends) }),
	}
	for _, op := range ops {
		ok := op.Type == oracle.Ok
		t.subscribes, t.rebalances = t.subscribes || op.F == "subscribe", t.rebalances || op.Moved && op.F != "assign"
		for _, s := range stepsOf(op) {
			switch {
			case s.blind:
				t.firstBlind, t.unrecorded = min(t.firstBlind, op.Invoke), t.unrecorded || ok
			case s.sends() && op.Type != oracle.Fail:
				t.sends[message{s.key, string(s.value)}]++
				if ok {
					t.written[s.key] = true
				}
			case ok:
				for _, r := range pageOf(s.page) {
					if m := (message{s.key, r.value}); !slices.Contains(t.shown[m], r.offset) {
						t.shown[m] = append(t.shown[m], r.offset)
					}
				}
			}
		}
	}
	return t
}

// tookEffect reports whether an operation succeeded, or has an unknown outcome and a send that was shown.
func (t *kafkaTest) tookEffect(op *history.Op, steps []step) bool {
	return op.Type == oracle.Ok || op.Type == oracle.Info && slices.ContainsFunc(steps, func(s step) bool {
		m := message{s.key, string(s.value)}
		return s.sends() && t.shown[m] != nil && t.sends[m] == 1
	})
}

// place is an offset that a client reached in a key, and the operation in which it did.
type place struct {
	offset int64
	op     *history.Op
}

// consumer is one process.
type consumer struct {
	polled, sent map[string]place
	blindAt      int64
	// final holds its keys, if it was given them for its final polls.
	final map[string]bool
}

// fromKafka makes a send of each send, and a poll of each page. That poll asks for the offset after the last
// that its client was shown, if the client had to go on from there.
func fromKafka(ops, witness []*history.Op) (all []oracle.Op) {
	t, consumers := survey(ops), map[int64]*consumer{}
	for _, op := range ops {
		c := consumers[op.Process]
		if c == nil {
			c = &consumer{polled: map[string]place{}, sent: map[string]place{}, blindAt: -1}
			consumers[op.Process] = c
		}
		if op.Assigns() && op.Type != oracle.Fail {
			t.assign(c, op)
		}
		all = append(all, t.requests(c, op, witness)...)
		if op.Type == oracle.Ok && op.IsKafka() && slices.Contains(witness, op) {
			all = append(all, t.missed(c, op, witness)...)
		}
	}
	return all
}

func (t *kafkaTest) assign(c *consumer, op *history.Op) {
	keys := map[string]bool{}
	for name := range history.Elements(op.Value) {
		keys[history.Text(name)] = true
	}
	maps.DeleteFunc(c.polled, func(key string, _ place) bool { return op.Moved || !keys[key] })
	maps.DeleteFunc(c.sent, func(key string, _ place) bool { return !keys[key] })
	if op.Type != oracle.Ok || op.Invoke <= t.quiet {
		return
	}
	c.final = keys
	for key := range t.written {
		if !op.Moved && !keys[key] {
			c.final = nil
		}
	}
}

func request(op *history.Op, f workload.Operation, key string, asked, value json.RawMessage) oracle.Op {
	r := op.Op
	r.F, r.Type, r.Key, r.Asked, r.Value, r.Final = f.F, oracle.Ok, key, asked, value, false
	return r
}

func (t *kafkaTest) requests(c *consumer, op *history.Op, witness []*history.Op) (requests []oracle.Op) {
	steps, polled, sent := stepsOf(op), c.polled, c.sent
	if op.Type != oracle.Ok {
		polled, sent = maps.Clone(polled), maps.Clone(sent)
	}
	tookEffect := t.tookEffect(op, steps)
	for _, s := range steps {
		switch page := pageOf(s.page); {
		case s.blind:
			c.blindAt = op.Invoke
		case page != nil:
			from := page[0].offset
			if last, known := polled[s.key]; known && !op.Moved && (!t.subscribes || last.op == op && t.rebalances) {
				if c.blindAt < last.op.Invoke || from <= last.offset {
					from = last.offset + 1
				}
			}
			polled[s.key] = place{page[len(page)-1].offset, op}
			requests = append(requests, request(op, Poll, s.key, number(from), s.page))
		case s.sends() && tookEffect:
			requests = append(requests, t.send(op, s, sent, witness)...)
		case s.sends():
			unsure := request(op, Send, s.key, nil, s.value)
			unsure.Type = op.Type
			requests = append(requests, unsure)
		}
	}
	return requests
}

// send translates a send that took effect. A client's sends must rise as a poll's records must, so one that
// follows a send of the witness is also told as a poll that begins after that.
func (t *kafkaTest) send(op *history.Op, s step, sent map[string]place, witness []*history.Op) []oracle.Op {
	requests, m := []oracle.Op{request(op, Send, s.key, s.value, s.offset)}, message{s.key, string(s.value)}
	offset, told := history.Offset(s.offset)
	if !told && len(t.shown[m]) == 1 && t.sends[m] == 1 {
		offset, told = t.shown[m][0], true
	}
	last, follows := sent[s.key]
	if delete(sent, s.key); told {
		sent[s.key] = place{offset, op}
	}
	if told && follows && offset < last.offset && slices.Contains(witness, last.op) {
		page := slices.Concat([]byte("[["), number(offset), []byte(","), s.value, []byte("]]"))
		requests = append(requests, request(op, Poll, s.key, number(last.offset), page))
	}
	return requests
}

// missed tells how a successful operation missed each send of the witness that no successful poll shows: as a
// poll from that send's offset, where it is the first that can have gone past it, or where it is final.
func (t *kafkaTest) missed(c *consumer, op *history.Op, witness []*history.Op) (polls []oracle.Op) {
	own := stepsOf(op)
	for _, sender := range witness {
		steps := stepsOf(sender)
		for _, s := range steps {
			if !s.sends() || t.shown[message{s.key, string(s.value)}] != nil || !t.tookEffect(sender, steps) {
				continue
			}
			offset, told := history.Offset(s.offset)
			ended := c.final[s.key] && !t.unrecorded
			for _, polled := range own {
				page := pageOf(polled.page)
				if polled.key != s.key || page == nil {
					continue
				}
				if ended = false; told && t.firstBlind > op.Return && offset < page[0].offset {
					polls = append(polls, request(op, Poll, s.key, s.offset, polled.page))
				}
			}
			if ended {
				end := request(op, Poll, s.key, number(offset), json.RawMessage("[]"))
				end.Final = true
				polls = append(polls, end)
			}
		}
	}
	return polls
}
