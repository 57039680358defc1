package history

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/thesis/thesis/pkg/oracle"
)

// What is charged against the memory limit, for the reader's needs and a checker's.
const (
	bytesPerOp = 480
	// bytesPerStep is for a step of a transaction, and bytesPerName for a distinct key, node or error.
	bytesPerStep = 160
	bytesPerName = 800
	// bytesPerKept is for a byte of a value, and bytesPerScanned for one of the record being read.
	bytesPerKept    = 2
	bytesPerScanned = 24
)

// pairer joins records into operations.
type pairer struct {
	ops          []*Op
	open         openOps
	position     int64
	used, memory int64
	// names holds one copy of each f, key, node and error, by its JSON.
	names names
	// processes numbers, from -1 downwards, the processes that have names.
	processes map[string]int64
	slab      []Op
	arena     []byte
	// valueless is the line of the first successful read that has no value, and
	// valued says that another has one.
	valueless int
	valued    bool
	// written says that some write was invoked with a value.
	written bool
	// fractions holds what scaleTimes has yet to add to the times.
	fractions []fraction
}

func newPairer(memory int64) *pairer {
	return &pairer{memory: memory, processes: map[string]int64{}}
}

func (p *pairer) add(r *record) error {
	err := p.join(r)
	p.position++
	switch {
	case err != nil:
		return &Error{r.line, err.Error()}
	case p.used > p.memory:
		return fmt.Errorf("%w, from line %d on", ErrTooLarge, r.line)
	}
	return nil
}

func (p *pairer) join(r *record) error {
	who := r.fields[fieldProcess]
	if string(who) == `"nemesis"` || string(who) == `":nemesis"` {
		return nil
	}
	if isNull(who) || r.fields[fieldType] == nil {
		return fmt.Errorf("an operation needs a %q and a %q", "process", "type")
	}
	if final := r.fields[fieldFinal]; !isNull(final) && string(final) != "true" && string(final) != "false" {
		return fmt.Errorf("final is %s, and must be true or false", Brief(final))
	}
	process := p.process(who)
	op := p.open.of(process)
	switch kind := oracle.Type(p.keyword(r.fields[fieldType])); {
	case kind == oracle.Invoke && op != nil:
		return fmt.Errorf("process %s invokes an operation while that of line %d is still open", Brief(who), op.Line)
	case kind == oracle.Invoke && Uninvoked(p.ops):
		return fmt.Errorf("this is an invoke, but line %d completes an operation that was not invoked", p.ops[0].Line)
	case kind == oracle.Invoke:
		op = p.invoke(r, process)
		op.hasStart = p.setTime(op, &op.Start, r.fields[fieldTime])
		p.open.put(process, op)
		return nil
	case kind != oracle.Ok && kind != oracle.Fail && kind != oracle.Info:
		return fmt.Errorf("the type is %s, and must be invoke, ok, fail or info", Brief(r.fields[fieldType]))
	case (len(p.ops) == 0 || Uninvoked(p.ops)) && isTransaction(p.keyword(r.fields[fieldF])) &&
		IsList(r.fields[fieldValue]):
		// As Elle has it, a history of transactions may have no invokes at all.
		return p.complete(p.invoke(r, process), r, kind)
	case op == nil && kind == oracle.Info && process < 0 && !slices.Contains(modelled, p.keyword(r.fields[fieldF])):
		return nil // a nemesis by another name
	case op == nil:
		return fmt.Errorf("process %s completes an operation that it did not invoke", Brief(who))
	default:
		p.open.put(process, nil)
		return p.complete(op, r, kind)
	}
}

func (p *pairer) invoke(r *record, process int64) *Op {
	if len(p.slab) == 0 {
		p.slab = make([]Op, min(16+len(p.ops), 1024))
	}
	op := &p.slab[0]
	p.slab, p.ops = p.slab[1:], append(p.ops, op)
	p.used += bytesPerOp
	op.Invoke, op.Return, op.Process, op.Type = p.position, oracle.Never, process, oracle.Info
	op.F, op.Key, op.Node = p.function(r.fields[fieldF]), p.name(r.fields[fieldKey]), p.name(r.fields[fieldNode])
	op.Broadcast = op.F == "add" && p.keyword(r.fields[fieldF]) != op.F
	op.Final = string(r.fields[fieldFinal]) == "true"
	op.Moved = moves(r)
	if p.setValue(op, r); op.IsKafka() || op.Assigns() {
		return op
	} else if isTransaction(op.F) {
		p.padReads(op)
	}
	p.written = p.written || r.fields[fieldValue] != nil && isWrite(op.F)
	first, second, isPair := Pair(op.Value)
	if op.askedPair = isPair && (op.F != "cas" || IsList(second)); op.askedPair && !isTransaction(op.F) {
		p.name(first) // it may be a key, so it is charged as one
		op.askedKey = !isWrite(op.F) && op.F != "send" && isNull(second)
	}
	return op
}

// padReads gives null to each read that a transaction is invoked with as [r key].
func (p *pairer) padReads(op *Op) {
	var padded []byte
	copied, end := 0, 0
	for step := range Elements(op.Value) {
		end += len(step) + 1
		if f, _, isPair := Pair(step); isPair && isReadStep(f) {
			padded, copied = append(append(padded, op.Value[copied:end-1]...), ","+Null...), end-1
		}
	}
	if padded != nil {
		op.Value, op.spelling = p.keep(append(padded, op.Value[copied:]...)), nil
	}
}

func (p *pairer) complete(op *Op, r *record, kind oracle.Type) error {
	f, key, value := r.fields[fieldF], r.fields[fieldKey], r.fields[fieldValue]
	switch {
	case !isNull(f) && p.function(f) != op.F:
		return fmt.Errorf("this completes %s, but line %d invoked %q", Brief(f), op.Line, Brief([]byte(op.F)))
	case !isNull(key) && p.name(key) != op.Key:
		return fmt.Errorf("this completes an operation on key %s, but line %d invoked one on %q", Brief(key), op.Line, Brief([]byte(op.Key)))
	case kind == oracle.Ok && !answers(op, value):
		return fmt.Errorf("this completes with the value %s, but line %d invoked it with %s",
			Beside(value, op.Value), op.Line, Beside(op.Value, value))
	case kind == oracle.Ok && isNull(value) && isTransaction(op.F) && op.observes():
		return errors.New("this completes a transaction without saying what it read")
	case kind == oracle.Ok && returns(op.F) && value == nil:
		p.valueless = cmp.Or(p.valueless, r.line)
	case kind == oracle.Ok && returns(op.F):
		p.valued = true
	}
	op.Return, op.Type = p.position, kind
	op.hasEnd = p.setTime(op, &op.End, r.fields[fieldTime])
	op.Node, op.Error = p.name(r.fields[fieldNode]), p.name(r.fields[fieldError])
	if kind == oracle.Fail && op.F == "dequeue" && op.Error == "" {
		// Jepsen tells of an empty queue with the value :exhausted, or [key :exhausted].
		if _, why, isPair := Pair(value); isPair && op.askedKey {
			value = why
		}
		if !IsList(value) {
			op.Error = p.name(value)
		}
	}
	op.Final = op.Final || string(r.fields[fieldFinal]) == "true"
	op.Moved = op.Moved || moves(r)
	switch {
	case op.IsKafka():
		// Whatever its outcome, it may have been told offsets and records.
		if kind == oracle.Ok && !isNull(value) || answersKafka(op.Value, value) {
			p.setValue(op, r)
		}
	case kind != oracle.Ok:
	case oracle.KeepsAsked(op.F):
		op.Asked = op.Value
		p.setValue(op, r)
	case isRead(op.F) || !isNull(value):
		p.setValue(op, r)
	}
	return nil
}

func moves(r *record) bool {
	rebalances := r.fields[fieldRebalances]
	return string(r.fields[fieldSeek]) == "true" || IsList(rebalances) && len(rebalances) > len("[]")
}

// finish refuses a history whose reads or writes keep their values elsewhere. One
// without a value has null, which some writers of JSON leave out.
func (p *pairer) finish() error {
	p.scaleTimes()
	if p.valueless > 0 && !p.valued {
		return &Error{p.valueless, `no successful read has a "value", which is where its result must be`}
	}
	for i := 0; i < len(p.ops) && !p.written; i++ {
		if op := p.ops[i]; isWrite(op.F) && op.Type != oracle.Fail && isNull(op.Value) {
			return op.Errorf(`no %s is invoked with a "value", which is where its argument must be`, op.F)
		}
	}
	return nil
}

// modelled lists the operations of every model.
var modelled = []string{
	"read", "write", "cas", "get", "put", "append", "add", "acquire", "release", "txn",
	"broadcast", "transfer", "enqueue", "dequeue", "drain", "send", "poll", "assign", "subscribe", "generate",
}

func isWrite(f string) bool {
	return f == "write" || f == "put" || f == "append" || f == "add" || f == "enqueue"
}

// returns reports whether the success of an operation that is no transaction must say what it read.
func returns(f string) bool { return isRead(f) || f == "dequeue" || f == "drain" || f == "generate" }

func isReadStep(f []byte) bool { return isRead(strings.Trim(string(f), `":`)) }

func isRead(f string) bool { return f == "read" || f == "get" || f == "r" }

func isTransaction(f string) bool { return f == "txn" || f == "" }

func isNull(v []byte) bool { return v == nil || string(v) == Null }

// answers reports whether value can complete op: it may fill in what was to be
// read, and change nothing that was to be written.
func answers(op *Op, value []byte) bool {
	switch {
	case isNull(value), isNull(op.Value), bytes.Equal(op.Value, value), op.F == "acquire", op.F == "release":
		return true
	case op.IsKafka():
		return answersKafka(op.Value, value)
	case oracle.KeepsAsked(op.F), op.Assigns(), op.F == "debug-topic-partitions":
		return true
	case returns(op.F):
		asked, hole, _ := Pair(op.Value)
		answered, _, isPair := Pair(value)
		return string(hole) != Null || !isPair || bytes.Equal(asked, answered)
	case !isTransaction(op.F), !IsList(op.Value), !IsList(value):
		return false
	}
	rest := value[1 : len(value)-1]
	for asked := range Elements(op.Value) {
		n := elementLen(rest)
		var a, b [3][]byte
		sameRead := Unpack(asked, a[:]) && Unpack(rest[:n], b[:]) &&
			isReadStep(a[0]) && bytes.Equal(a[0], b[0]) && bytes.Equal(a[1], b[1])
		if !sameRead && !bytes.Equal(asked, rest[:n]) {
			return false
		}
		rest = rest[min(n+1, len(rest)):]
	}
	return len(rest) == 0
}

func (p *pairer) setValue(op *Op, r *record) {
	value := r.fields[fieldValue]
	if value == nil {
		value = []byte(Null)
	}
	if op.spelling = nil; !bytes.Equal(op.Value, value) {
		op.Line, op.Value = r.line, p.keep(value)
		if IsList(value) {
			p.used += bytesPerStep * int64(bytes.Count(value, []byte("[\"")))
		}
	}
	if r.spelling != nil {
		op.spelling = new(p.keep(r.spelling))
	}
}

// keep copies b out of the reader's buffer.
func (p *pairer) keep(b []byte) []byte {
	const block = 64 << 10
	p.used += bytesPerKept * int64(len(b))
	if len(b) > block/8 {
		return bytes.Clone(b)
	}
	if len(b) > cap(p.arena)-len(p.arena) {
		p.arena = make([]byte, 0, block)
	}
	start := len(p.arena)
	p.arena = append(p.arena, b...)
	return p.arena[start:len(p.arena):len(p.arena)]
}

func (p *pairer) name(v []byte) string {
	if isNull(v) {
		return ""
	}
	text, isNew := p.names.of(v)
	if isNew {
		p.used += bytesPerName + bytesPerKept*int64(len(v))
	}
	return text
}

// keyword is name for a field that some JSON writers give with its colon.
func (p *pairer) keyword(v []byte) string { return strings.TrimPrefix(p.name(v), ":") }

// function is the keyword of an f. Maelstrom judges a broadcast as an add.
func (p *pairer) function(v []byte) string {
	if f := p.keyword(v); f != "broadcast" {
		return f
	}
	return "add"
}

func (p *pairer) process(v []byte) int64 {
	if n, ok := Integer(v); ok && n >= 0 {
		return n
	}
	name := p.name(v)
	if n, err := strconv.ParseInt(name, 10, 64); err == nil && n >= 0 {
		return n
	}
	if _, ok := p.processes[name]; !ok {
		p.processes[name] = int64(-1 - len(p.processes))
	}
	return p.processes[name]
}
