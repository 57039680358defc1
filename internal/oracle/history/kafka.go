package history

import (
	"bytes"
	"iter"
)

// KafkaStep is one micro-operation of Jepsen's Kafka test: [:send key value], which completes as
// [:send key [offset value]], or [:poll], which completes as [:poll {key [[offset value] ...]}].
type KafkaStep struct {
	Sends bool
	// Key, Offset and Value are a send's. Offset is nil if it was not told.
	Key, Offset, Value []byte
	// Polled is a poll's map, or nil if its result is not recorded.
	Polled []byte
}

// IsKafka reports whether an operation's value is a list of such steps, by how it begins. That value is then
// the completion's whatever the outcome, and the operation has no Asked.
func (o *Op) IsKafka() bool {
	rest, nested := bytes.CutPrefix(o.Value, []byte(`[["`))
	rest = bytes.TrimPrefix(rest, []byte(":"))
	return nested && (bytes.HasPrefix(rest, []byte(`send"`)) || bytes.HasPrefix(rest, []byte(`poll"`))) &&
		(o.F == "send" || o.F == "poll" || isTransaction(o.F))
}

// Assigns reports whether an operation gives a Kafka consumer the keys that it is to poll.
func (o *Op) Assigns() bool { return o.F == "assign" || o.F == "subscribe" }

func (o *Op) polls() bool {
	for step := range Elements(o.Value) {
		if s, ok := ReadKafkaStep(step); ok && !s.Sends {
			return true
		}
	}
	return false
}

// Offset reads a place in a log: a whole number, which a system that stores text gives as a string.
func Offset(v []byte) (int64, bool) { return Integer(bytes.Trim(v, `"`)) }

// ReadKafkaStep takes a step apart, and reports whether it is one.
func ReadKafkaStep(step []byte) (s KafkaStep, ok bool) {
	var parts [3][]byte
	whole := Unpack(step, parts[:])
	switch string(bytes.Trim(parts[0], `":`)) {
	case "send":
		s = KafkaStep{Sends: true, Key: parts[1], Value: parts[2]}
		if offset, value, isPair := Pair(s.Value); isPair && isNull(offset) {
			s.Value = value
		} else if _, isOffset := Offset(offset); isPair && isOffset {
			s.Offset, s.Value = offset, value
		}
		return s, whole
	case "poll":
		if !isNull(parts[1]) {
			s.Polled = parts[1]
		}
		return s, parts[2] == nil && (s.Polled == nil || s.Polled[0] == '{')
	}
	return s, false
}

// answersKafka reports whether a value has the steps that were asked, with at most their results added.
func answersKafka(asked, value []byte) bool {
	if !IsList(value) {
		return false
	}
	rest := value[1 : len(value)-1]
	for step := range Elements(asked) {
		n := elementLen(rest)
		a, _ := ReadKafkaStep(step)
		b, _ := ReadKafkaStep(rest[:n])
		if n == 0 || a.Sends != b.Sends || !bytes.Equal(a.Key, b.Key) || a.Sends && !sameMessage(step, a, b) {
			return false
		}
		rest = rest[min(n+1, len(rest)):]
	}
	return len(rest) == 0
}

// sameMessage allows for a message that itself looks like [offset value].
func sameMessage(step []byte, asked, answered KafkaStep) bool {
	var parts [3][]byte
	Unpack(step, parts[:])
	return bytes.Equal(asked.Value, answered.Value) || bytes.Equal(parts[2], answered.Value)
}

// Entries yields the name and the value of each entry of a canonical map, and nothing for any other value.
func Entries(v []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		if len(v) == 0 || v[0] != '{' {
			return
		}
		for rest := v[1 : len(v)-1]; len(rest) > 0; {
			n, quote := elementLen(rest), 1
			for ; rest[quote] != '"'; quote++ {
				if rest[quote] == '\\' {
					quote++
				}
			}
			if !yield(rest[:quote+1], rest[quote+2:n:n]) {
				return
			}
			rest = rest[min(n+1, len(rest)):]
		}
	}
}
