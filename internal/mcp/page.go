package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// page is the reply to a query: a whole Value, or some Items.
type page struct {
	OK bool `json:"ok"`
	// World is named in full, so that a later page cannot be of a later "latest".
	World   string            `json:"world,omitempty"`
	Verdict string            `json:"world_verdict,omitempty"` // not the run's: a narrowed run has worlds that passed
	Value   json.RawMessage   `json:"value,omitempty"`
	Items   []json.RawMessage `json:"items,omitzero"`
	Next    int               `json:"next,omitempty"`
}

// tooLarge stands for a value that was left out whole.
type tooLarge struct {
	Bytes int   `json:"too_large"`
	Read  query `json:"read"`
}

// pager fills one page from a sequence, which is offered from its start.
type pager struct {
	page
	answers *answers
	cursor  int
	limit   int
	size    int // of a page, in bytes

	seen, used int
}

// add offers the next item, and reports whether the page wants more.
func (p *pager) add(item any) bool {
	if p.seen++; p.seen <= p.cursor {
		return true
	}
	encoded := encode(item)
	if len(encoded) > p.size {
		encoded = encode(tooLarge{len(encoded), p.answers.setAside(encoded)})
	}
	if p.used += len(encoded) + 1; len(p.Items) == p.limit || p.used > p.size && len(p.Items) > 0 {
		p.Next = p.seen - 1
		return false
	}
	p.Items = append(p.Items, encoded)
	return true
}

func addAll[T any](p *pager, items []T) {
	for _, item := range items {
		if !p.add(item) {
			return
		}
	}
}

// document gives the part of a value that q names: whole if it fits, and
// otherwise by its elements, its members or pieces of its text.
func (p *pager) document(value json.RawMessage, q query) error {
	value, err := descend(value, q.Path)
	if err != nil {
		return err
	}
	if len(value) <= p.size && p.cursor == 0 {
		p.Value, p.Items = value, nil
		return nil
	}
	part := func(step string, part json.RawMessage) any {
		if len(part) <= p.size/2 {
			return part
		}
		step = strings.NewReplacer("~", "~0", "/", "~1").Replace(step)
		return tooLarge{len(part), query{What: q.What, World: p.World, Call: q.Call, Path: q.Path + "/" + step}}
	}
	var (
		items    []any
		elements []json.RawMessage
		members  map[string]json.RawMessage
		text     string
	)
	switch {
	case json.Unmarshal(value, &elements) == nil:
		for i, element := range elements {
			items = append(items, part(strconv.Itoa(i), element))
		}
	case json.Unmarshal(value, &members) == nil:
		for _, key := range slices.Sorted(maps.Keys(members)) {
			items = append(items, map[string]any{"key": key, "value": part(key, members[key])})
		}
	case json.Unmarshal(value, &text) == nil:
		for text != "" {
			end := min(len(text), p.size/8) // escaping makes a byte six at most
			for end < len(text) && !utf8.RuneStart(text[end]) {
				end--
			}
			items, text = append(items, text[:end]), text[end:]
		}
	}
	addAll(p, items)
	return nil
}
