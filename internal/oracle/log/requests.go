package log

import (
	"slices"

	"github.com/thesis/thesis/internal/oracle/definition"
	"github.com/thesis/thesis/internal/oracle/due"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

func isSend(op *history.Op) bool { return op.F == "send" }

// judgeRequests judges a history in the form that a world records, where each poll names its key and its
// offset. It returns the finding that holds if nothing is wrong or open.
func (c *checker) judgeRequests(h definition.History, groups [][]*history.Op) (_ *oracle.Finding, err error) {
	c.marked = !h.Foreign || slices.ContainsFunc(h.Ops, func(op *history.Op) bool { return op.Final })
	if c.promise, err = due.New(h, c.Within, isSend); err != nil {
		return nil, err
	}
	for _, op := range h.Ops {
		if isSend(op) {
			c.noteSend(op)
		}
	}
	for _, ops := range groups {
		k, err := c.readRequests(ops)
		if err != nil {
			return nil, err
		}
		k.judge()
		if k.judgeEnds(); c.marked {
			k.judgeFinalReads()
		} else {
			k.judgeUnmarked()
		}
	}
	if c.marked {
		return c.passed("the final reads showed"), nil
	}
	return c.passed("no poll is marked final, but some poll showed"), nil
}

func (c *checker) readRequests(ops []*history.Op) (*key, error) {
	sends := 0
	for _, op := range ops {
		if isSend(op) {
			sends++
		}
	}
	k := c.newKey(ops[0].Key, sends)
	k.pages = make([]page, 0, len(ops)-sends)
	for _, op := range ops {
		var err error
		switch {
		case isSend(op):
			err = k.readSend(op)
		case op.F == "crash":
		case op.F != "poll":
			err = op.WrongModel("log", "send and poll")
		case op.Type == oracle.Ok:
			err = k.readPoll(op)
		}
		if err != nil {
			return nil, err
		}
	}
	return k, nil
}

func (k *key) readSend(op *history.Op) error {
	if op.Type != oracle.Ok {
		k.try(op, op.Value)
		return nil
	}
	offset, isOffset := offsetOf(op.Value)
	switch {
	case string(op.Asked) == history.Null:
		return op.Errorf(`this send was invoked with no "value", which is where its element must be`)
	case !isOffset:
		return op.Errorf("a send returns its offset, a whole number, not %s", history.Brief(op.Value))
	}
	k.promise.Owe(k.name)
	k.acknowledge(op, placing{offset, k.try(op, op.Asked)})
	return nil
}

func (k *key) readPoll(op *history.Op) error {
	from, isOffset := offsetOf(op.Asked)
	if !isOffset {
		return op.Errorf("this poll was invoked with %s, and not with the offset to begin at", history.Brief(op.Asked))
	}
	p, err := k.show(op, op.Value)
	p.from = from
	k.pages = append(k.pages, p)
	return err
}
