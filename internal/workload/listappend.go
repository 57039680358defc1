package workload

import (
	"encoding/json"
	"fmt"

	"github.com/thesis/thesis/internal/client"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// listSize is about how many appends a list gets before it retires.
	listSize = 32
	maxSteps = 4
)

var listAppend = Type{
	Name:   client.ListAppend,
	Oracle: "list-append",
	Mix:    []schema.Weight{{F: "append", Weight: 1}, {F: "read", Weight: 1}},
	Levels: []string{"read-committed", "snapshot-isolation", "serializable", "strict-serializable"},
	Access: func(_, _ string, value json.RawMessage) (reads, writes []string) {
		for _, step := range client.StepsOf(value) {
			if step.Appends() {
				writes = append(writes, step.Key)
			} else {
				reads = append(reads, step.Key)
			}
		}
		return reads, writes
	},
	New: func(w schema.Workload) Generator { return &lists{collections{mix: w.Mix, keys: newKeyspace(w.Keys)}} },
}

type lists struct{ collections }

func txn(steps ...client.Step) client.Request {
	return client.Request{F: client.FTxn, Value: client.EncodeSteps(steps)}
}

func readOf(key string) client.Step {
	return client.Step{F: "r", Key: key, Value: json.RawMessage("null")}
}

func (l *lists) appendTo(key string) client.Step {
	return client.Step{F: "append", Key: key, Value: l.element()}
}

func (l *lists) Next(rng *prng.Stream, reader bool) client.Request {
	l.mu.Lock()
	defer l.mu.Unlock()
	steps := make([]client.Step, 1+rng.IntN(maxSteps))
	for i := range steps {
		switch {
		case reader:
			steps[i] = readOf(l.keys.toRead(rng))
		case draw(rng, l.mix) == "read":
			// Only a key that others still write can show that a writer was not isolated.
			steps[i] = readOf(l.keys.toWrite(rng))
		default:
			steps[i] = l.appendTo(l.keys.toWrite(rng))
			l.keys.age(l.last, listSize)
		}
	}
	return txn(steps...)
}

func (l *lists) Complete(req client.Request, value json.RawMessage) (json.RawMessage, error) {
	steps := client.StepsOf(req.Value)
	var got [][]json.RawMessage
	fits := json.Unmarshal(value, &got) == nil && len(got) == len(steps)
	for i := 0; fits && i < len(steps); i++ {
		fits = fill(&steps[i], got[i])
	}
	if !fits {
		return nil, fmt.Errorf("the answer to %s must be those steps with each read's list of integers, and was `%s`", req.Value, value)
	}
	for _, step := range steps {
		if step.Appends() {
			l.acknowledge(step.Key)
		}
	}
	return client.EncodeSteps(steps), nil
}

// fill reports whether an answer is to this step, and takes a read's list from it.
func fill(step *client.Step, got []json.RawMessage) bool {
	var f, key string
	if len(got) != 3 || json.Unmarshal(got[0], &f) != nil || json.Unmarshal(got[1], &key) != nil || f != step.F || key != step.Key {
		return false
	}
	if step.Appends() {
		return holds(fmt.Appendf(nil, "[%s]", got[2]), step.Value)
	}
	elements, ok := elementsOf(got[2])
	step.Value, _ = json.Marshal(elements)
	return ok
}

func (l *lists) Final() (reads []client.Request) {
	for _, key := range l.used() {
		reads = append(reads, txn(readOf(key)))
	}
	return reads
}

func (l *lists) Probe() (read, write client.Request) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return txn(readOf(probeKey)), txn(l.appendTo(probeKey))
}

func (*lists) Empty(value json.RawMessage) bool {
	return string(client.StepsOf(value)[0].Value) == "[]"
}

func (*lists) Shows(value json.RawMessage, write client.Request) bool {
	return holds(client.StepsOf(value)[0].Value, client.StepsOf(write.Value)[0].Value)
}
