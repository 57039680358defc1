// Package yamlsize measures YAML as it will be once its aliases are expanded,
// without expanding them, and holds the limits that docs/limits.md states.
package yamlsize

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// The limits. The libraries that read YAML spend time on each pair of a
// mapping's keys, and on each level above each value.
const (
	MaxDepth  = 1000
	MaxKeys   = 10_000
	MaxLevels = 1_000_000
	MaxBytes  = 32 << 20
)

// Size is that of a value with all that it holds.
type Size struct {
	// Depth counts the lists and mappings around the innermost value.
	Depth int64
	// Values counts lists and mappings too, but no keys.
	Values int64
	// Levels is the sum of the depths of all the values.
	Levels int64
	// Bytes is the text of each value, with that of the keys that lead to it.
	Bytes int64
}

// Plus returns the size of both.
func (s Size) Plus(other Size) Size {
	return Size{max(s.Depth, other.Depth), s.Values + other.Values, s.Levels + other.Levels, s.Bytes + other.Bytes}
}

// Excess names the limit that the size is past, or is empty.
func (s Size) Excess() string {
	switch {
	case s.Depth > MaxDepth:
		return fmt.Sprintf("the YAML is nested more than %d levels deep", MaxDepth)
	case max(s.Values, s.Levels) > MaxLevels:
		return fmt.Sprintf("the YAML expands to more than %d values, counting each once for every level of its depth",
			MaxLevels)
	case s.Bytes > MaxBytes:
		return fmt.Sprintf("the text expands to more than %d MiB", MaxBytes>>20)
	}
	return ""
}

// Refusal says where a document passes a limit.
type Refusal struct {
	Line    int
	Message string
}

func (r *Refusal) Error() string { return fmt.Sprintf("line %d: %s", r.Line, r.Message) }

var parserDepth = regexp.MustCompile(`^yaml: (?:line (\d+): )?exceeded max depth`)

// Explain returns a parser's error as it is, or as a Refusal if it is for the parser's own, higher limit on depth.
func Explain(err error) error {
	m := parserDepth.FindStringSubmatch(err.Error())
	if m == nil {
		return err
	}
	line, _ := strconv.Atoi(m[1])
	return &Refusal{max(line, 1), Size{Depth: MaxDepth + 1}.Excess()}
}

// Meter measures each node once, however many aliases it has. The zero Meter takes text as it is written.
type Meter struct {
	// Text, if set, returns the bytes that a scalar comes to, or why it is refused.
	Text func(written string) (bytes int64, refusal string)
	// Extra, if set, returns the bytes that a scalar costs besides, under a key.
	Extra func(key, written string) int64
	known map[*yaml.Node]*Size
}

// Measure returns the size of a node, or the first place in it that is past a limit.
func (m *Meter) Measure(n *yaml.Node) (Size, *Refusal) {
	if m.known == nil {
		m.known = map[*yaml.Node]*Size{}
	}
	return m.measure(n, 0)
}

func (m *Meter) measure(n *yaml.Node, depth int64) (size Size, refusal *Refusal) {
	line := n.Line
	if n.Alias != nil {
		n = n.Alias
	}
	switch known, begun := m.known[n]; {
	case known != nil:
		size = *known
	case begun:
		return size, &Refusal{line, fmt.Sprintf("the anchor %.60q contains itself", n.Anchor)}
	case depth <= MaxDepth:
		m.known[n] = nil
		if size, refusal = m.sum(n, depth); refusal != nil {
			return size, refusal
		}
		m.known[n] = &size
	}
	if excess := (Size{Depth: depth + size.Depth, Bytes: size.Bytes}).Excess(); excess != "" {
		return size, &Refusal{line, excess}
	}
	return size, nil
}

func (m *Meter) sum(n *yaml.Node, depth int64) (Size, *Refusal) {
	size := Size{Values: 1, Bytes: int64(len(n.Value))}
	if n.Kind == yaml.ScalarNode && m.Text != nil {
		var refusal string
		if size.Bytes, refusal = m.Text(n.Value); refusal != "" {
			return size, &Refusal{n.Line, refusal}
		}
	}
	if refusal := checkKeys(n); refusal != nil {
		return size, refusal
	}
	// key leads to the next value, and step is the level that it adds. A merge key adds nothing.
	key, step := "", int64(1)
	for i, child := range n.Content {
		isKey := n.Kind == yaml.MappingNode && i%2 == 0
		inner, refusal := m.measure(child, depth+step)
		if refusal != nil {
			return size, refusal
		}
		switch target := cmp.Or(child.Alias, child); {
		case isKey && child.ShortTag() == "!!merge":
			key, step = "", 0
			continue
		case isKey && target.Kind == yaml.ScalarNode:
			key, step = target.Value, 1
			size.Bytes += max(inner.Bytes-int64(len(key)), 0)
			continue
		case isKey:
			key, step = "", 1
		case target.Kind == yaml.ScalarNode && m.Extra != nil:
			inner.Bytes += m.Extra(key, target.Value)
		}
		inner.Bytes += int64(len(key)) * inner.Values
		size = size.Plus(Size{inner.Depth + step, inner.Values, inner.Levels + step*inner.Values, inner.Bytes})
		if excess := size.Excess(); excess != "" {
			return size, &Refusal{child.Line, excess}
		}
	}
	return size, nil
}

// checkKeys leaves a key that is given twice to the reader. It refuses a third,
// since the libraries make an error of every pair.
func checkKeys(n *yaml.Node) *Refusal {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	if len(n.Content) > 2*MaxKeys {
		return &Refusal{n.Content[2*MaxKeys].Line, fmt.Sprintf("a mapping has more than %d keys", MaxKeys)}
	}
	given := map[string]int{}
	for i := 0; i < len(n.Content); i += 2 {
		key := n.Content[i]
		if given[key.Value]++; given[key.Value] > 2 {
			return &Refusal{key.Line, fmt.Sprintf("the key %.60q is given three times", key.Value)}
		}
	}
	return nil
}
