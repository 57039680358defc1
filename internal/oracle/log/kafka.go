package log

import (
	"cmp"
	"maps"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// kafkaTest is a history of Jepsen's Kafka test, which Maelstrom's is too. Its polls name no key and no
// offset: each client is given some keys, and keeps its own place in each.
type kafkaTest struct {
	*checker
	topics  []*topic
	named   map[string]*topic
	clients map[int64]*client
	// subscribes says that the system may hand a key to another consumer, and rebalances that the history says when.
	subscribes, rebalances bool
	// blind is the first poll whose result is not recorded. unrecorded counts those of them that succeeded.
	blind      *history.Op
	unrecorded int64
	// transactions counts the operations that have several steps.
	transactions int64
}

// topic is a key of such a test.
type topic struct {
	*key
	sends []send
	// end is the first final poll that was given the key, and found no more of it. rereadEnd is the first such
	// of a client that was rewound.
	end, rereadEnd *history.Op
	// rewound holds, for each client sent back to its beginning after every send had ended, where it first was.
	rewound map[int64]int64
}

type send struct {
	op *history.Op
	placing
	// told says that it was given its offset.
	told bool
	// after is the index of its client's last send to the key, or -1.
	after int32
}

// client is one process.
type client struct {
	// polled holds its last page of each key, and sent the index of its last send.
	polled map[*topic]page
	sent   map[*topic]int32
	// blindAt is its last poll whose result is not recorded, which may have moved it on.
	blindAt int64
}

// judgeKafka returns the finding that holds if nothing is wrong or open.
func (c *checker) judgeKafka(ops []*history.Op) (*oracle.Finding, error) {
	t := &kafkaTest{checker: c, named: map[string]*topic{}, clients: map[int64]*client{}}
	for _, op := range ops {
		t.subscribes = t.subscribes || op.F == "subscribe"
		t.rebalances = t.rebalances || op.Moved && op.F != "assign"
	}
	for _, op := range ops {
		if err := t.read(op); err != nil {
			return nil, err
		}
	}
	committed := t.committed()
	for _, k := range t.topics {
		for _, s := range k.sends {
			if s.told && (s.op.Type == oracle.Ok || committed[s.op]) {
				k.acknowledge(s.op, s.placing)
			}
		}
		k.judgeSendOrder(committed)
		k.judge()
	}
	return t.judgeUnseen(ops), nil
}

func (t *kafkaTest) topic(written []byte) *topic {
	name := history.Text(written)
	k := t.named[name]
	if k == nil {
		k = &topic{key: t.newKey(name, 0), rewound: map[int64]int64{}}
		t.named[name], t.topics = k, append(t.topics, k)
	}
	return k
}

// keysOf returns the keys of an assign or a subscribe.
func (t *kafkaTest) keysOf(op *history.Op) map[*topic]bool {
	keys := map[*topic]bool{}
	for name := range history.Elements(op.Value) {
		keys[t.topic(name)] = true
	}
	return keys
}

func (t *kafkaTest) read(op *history.Op) error {
	c := t.clients[op.Process]
	if c == nil {
		c = &client{polled: map[*topic]page{}, sent: map[*topic]int32{}, blindAt: -1}
		t.clients[op.Process] = c
	}
	switch {
	case op.IsKafka():
		return t.readSteps(c, op)
	case op.Assigns() && !history.IsList(op.Value) && string(op.Value) != history.Null:
		return op.Errorf("%s is given a list of keys, not %s", op.F, history.Brief(op.Value))
	case op.Assigns() && op.Type != oracle.Fail:
		kept := t.keysOf(op)
		maps.DeleteFunc(c.polled, func(k *topic, _ page) bool { return !kept[k] || op.Moved })
		maps.DeleteFunc(c.sent, func(k *topic, _ int32) bool { return !kept[k] })
	case op.Assigns(), op.F == "crash", op.F == "debug-topic-partitions":
	case op.F != "send" && op.F != "poll" && op.F != "txn":
		return op.WrongModel("log", "send, poll, txn, assign, subscribe, crash and debug-topic-partitions")
	case string(op.Value) != "[]" && (op.Type == oracle.Ok || string(op.Value) != history.Null):
		return op.Errorf("in a Kafka test a %s is a list of [:send key value] and [:poll], not %s",
			op.F, history.Brief(op.Value))
	}
	return nil
}

func (t *kafkaTest) readSteps(c *client, op *history.Op) error {
	// An operation that does not succeed leaves its client where it was.
	next := c
	if op.Type != oracle.Ok {
		next = &client{polled: map[*topic]page{}, sent: map[*topic]int32{}}
	}
	steps := 0
	for written := range history.Elements(op.Value) {
		step, ok := history.ReadKafkaStep(written)
		var err error
		switch steps++; {
		case !ok:
			err = op.Errorf("a step is [:send key value] or [:poll {key records}], not %s", history.Brief(written))
		case step.Sends:
			t.readSend(c, next, op, step)
		case step.Polled != nil:
			err = t.readPoll(c, next, op, step.Polled)
		default:
			if t.blind, c.blindAt = cmp.Or(t.blind, op), op.Invoke; op.Type == oracle.Ok {
				t.unrecorded++
			}
		}
		if err != nil {
			return err
		}
	}
	if steps > 1 {
		t.transactions++
	}
	return nil
}

// latest looks a key up among what an operation has done so far, and then among what its client had.
func latest[T any](during, before map[*topic]T, k *topic) (last T, found bool) {
	if last, found = during[k]; !found {
		last, found = before[k]
	}
	return last, found
}

func (t *kafkaTest) readSend(c, next *client, op *history.Op, step history.KafkaStep) {
	k := t.topic(step.Key)
	s := send{op: op, placing: placing{element: k.try(op, step.Value)}, after: -1}
	if op.Type == oracle.Fail {
		return
	}
	s.offset, s.told = offsetOf(step.Offset)
	if last, found := latest(next.sent, c.sent, k); found {
		s.after = last
	}
	next.sent[k], k.sends = int32(len(k.sends)), append(k.sends, s)
}

func (t *kafkaTest) readPoll(c, next *client, op *history.Op, polled []byte) error {
	for name, list := range history.Entries(polled) {
		k := t.topic(name)
		p, err := k.show(op, list)
		if err != nil {
			return err
		} else if p.count == 0 {
			continue
		}
		p.from = p.first
		if last, found := latest(next.polled, c.polled, k); found {
			p.from, p.after = last.last+1, last.op
			p.mayReturn = op.Moved || t.subscribes && (last.op != op || !t.rebalances)
			p.mayLeap = p.mayReturn || c.blindAt >= last.op.Invoke
		}
		next.polled[k], k.pages = p, append(k.pages, p)
	}
	return nil
}

// committed returns the operations of unknown outcome that took effect, since a poll showed one of their values.
func (t *kafkaTest) committed() map[*history.Op]bool {
	committed := map[*history.Op]bool{}
	for _, k := range t.topics {
		for _, s := range k.sends {
			if e := &k.elements[s.element]; s.op.Type == oracle.Info && e.shown && e.tries == 1 {
				committed[s.op] = true
			}
		}
	}
	return committed
}

// judgeSendOrder holds each client's sends to the order in which it made them.
func (k *topic) judgeSendOrder(committed map[*history.Op]bool) {
	recordOf := func(s send) *record {
		switch e := &k.elements[s.element]; {
		case s.told && (s.op.Type == oracle.Ok || committed[s.op]):
			return k.place(s.op, s.placing)
		case e.records == 1 && e.tries == 1 && e.shown:
			return &k.records[e.first]
		}
		return nil
	}
	for _, later := range k.sends {
		if later.after < 0 || k.wrong.Has(DisorderedSend) {
			continue
		}
		earlier := k.sends[later.after]
		if a, b := recordOf(earlier), recordOf(later); a != nil && b != nil && b.offset < a.offset {
			k.wrong.Add(k.disorderedSend(earlier.op, later.op, a, b))
		}
	}
}
