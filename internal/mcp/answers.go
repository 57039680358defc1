package mcp

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/thesis/thesis/pkg/schema"
)

// maxKept bounds the answers in memory. The oldest go first.
const maxKept = 64 << 20

// entry is thesis's own record of a call, which no program can change.
type entry struct {
	Call    int    `json:"call"`
	Command string `json:"command"`
	// Verdict is empty where nothing was judged: a refusal here, a dry run, or a command that is merely done.
	Verdict string      `json:"verdict,omitempty"`
	Reason  schema.Code `json:"reason,omitempty"`
	Run     string      `json:"run,omitempty"`
	Refused string      `json:"refused,omitempty"`
}

// answers holds what was not sent, by number, for as long as the server lives.
type answers struct {
	mu      sync.Mutex
	last    int
	entries []entry
	kept    []answer
	size    int
}

type answer struct {
	number int
	value  json.RawMessage
}

func (a *answers) number() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.last++
	return a.last
}

func (a *answers) enter(e entry) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.entries = append(a.entries, e)
}

func (a *answers) calls() []entry {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.entries)
}

func (a *answers) keep(number int, value json.RawMessage) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.kept, a.size = append(a.kept, answer{number, value}), a.size+len(value)
	for a.size > maxKept && len(a.kept) > 1 {
		a.size -= len(a.kept[0].value)
		a.kept = slices.Delete(a.kept, 0, 1)
	}
}

// setAside keeps a value, and returns the query that reads it.
func (a *answers) setAside(value json.RawMessage) query {
	number := a.number()
	a.keep(number, value)
	return query{What: "answer", Call: number}
}

func (a *answers) find(number int) (json.RawMessage, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch at := slices.IndexFunc(a.kept, func(k answer) bool { return k.number == number }); {
	case at >= 0:
		return a.kept[at].value, nil
	case number < 1 || number > a.last:
		return nil, fmt.Errorf("there is no call %d: this server has answered %d", number, a.last)
	}
	return nil, fmt.Errorf("the answer of call %d is gone: "+
		"only the last %d MiB are kept, though a run's evidence stays", number, maxKept>>20)
}

// descend returns the part of a value that a JSON Pointer names.
func descend(value json.RawMessage, pointer string) (json.RawMessage, error) {
	if pointer == "" {
		return value, nil
	}
	for step := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		var members map[string]json.RawMessage
		var elements []json.RawMessage
		if json.Unmarshal(value, &elements) != nil {
			_ = json.Unmarshal(value, &members) // a scalar has neither
		}
		value = members[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(elements) {
			value = elements[i]
		}
		if value == nil {
			return nil, fmt.Errorf("the path %q finds nothing at %q", pointer, step)
		}
	}
	return value, nil
}
