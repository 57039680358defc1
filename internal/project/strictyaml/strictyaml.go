// Package strictyaml reads YAML that people write into Go structs, by their JSON
// names. Whatever does not fit is an error with its file, its line and a hint.
package strictyaml

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/internal/project/yamlsize"
	"github.com/thesis/thesis/pkg/schema"
)

// The limits on a file, beside those of yamlsize: its bytes, and its values once aliases are expanded.
const (
	maxSize   = 1 << 20
	maxValues = 100_000
)

// file is what the values of one document share.
type file struct {
	name string
	// members holds, for each mapping that Find has looked in, a map of its values by key.
	members sync.Map
}

// Value is a part of a document that knows its place. The zero Value is absent.
// As a struct's field it takes whatever is there, to be decoded later.
type Value struct {
	file *file
	node *yaml.Node
}

// Entry is one member of a mapping.
type Entry struct{ Key, Value Value }

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Read parses a file of one document. Errors call the file name.
func Read(path, name string) (Value, error) {
	data, err := readLimited(path)
	if err != nil {
		return Value{}, schema.ConfigInvalid.Reason("%s: %v", name, err)
	}
	return Parse(data, name)
}

func readLimited(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, errors.Unwrap(err)
	} else if !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil, fmt.Errorf("it must be a regular file of at most %d bytes", maxSize)
	}
	return os.ReadFile(path)
}

// Parse is Read for a file that is already in memory.
func Parse(data []byte, name string) (Value, error) {
	dec := yaml.NewDecoder(bytes.NewReader(data))
	root := Value{&file{name: name}, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: 1}}
	for {
		var doc yaml.Node
		switch err := dec.Decode(&doc); {
		case errors.Is(err, io.EOF):
			if err := root.checkSize(); err != nil {
				return Value{}, err
			}
			return root, nil
		case err != nil:
			if refusal, ok := errors.AsType[*yamlsize.Refusal](yamlsize.Explain(err)); ok {
				return Value{}, root.refuse(refusal)
			}
			line := "1"
			if m := syntaxError.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
				line = m[1]
			}
			return Value{}, schema.ConfigInvalid.Reason("%s:%s: %s", name, line, syntaxError.ReplaceAllString(err.Error(), "")).
				Try("save it as UTF-8, indent with spaces, and put quotes around a value that has { } [ ] : or #")
		case root.at(doc.Content[0]).IsNull():
		case !root.IsNull():
			return Value{}, root.at(&doc).Errorf("a second YAML document begins here; there may be only one")
		default:
			root = root.at(doc.Content[0])
		}
	}
}

func (v Value) checkSize() error {
	if budget := maxValues; !within(v.node, &budget) {
		return v.Errorf("it has more than %d values once its aliases are expanded", maxValues)
	}
	if _, refusal := new(yamlsize.Meter).Measure(v.node); refusal != nil {
		return v.refuse(refusal)
	}
	return nil
}

func (v Value) refuse(why *yamlsize.Refusal) error {
	return v.at(&yaml.Node{Line: why.Line}).Errorf("%s", why.Message).
		Try("write it flatter, or with fewer aliases; docs/limits.md has the limits")
}

func within(n *yaml.Node, budget *int) bool {
	if *budget--; *budget < 0 || n.Alias != nil && !within(n.Alias, budget) {
		return false
	}
	for _, child := range n.Content {
		if !within(child, budget) {
			return false
		}
	}
	return true
}

func (v Value) at(n *yaml.Node) Value {
	if n.Alias != nil {
		n = n.Alias
	}
	return Value{v.file, n}
}

// Present reports whether the value is in the file at all.
func (v Value) Present() bool { return v.node != nil }

// IsNull reports whether the value is absent or empty.
func (v Value) IsNull() bool { return v.node == nil || v.node.ShortTag() == "!!null" }

// IsMapping reports whether the value has keys.
func (v Value) IsMapping() bool { return v.node != nil && v.node.Kind == yaml.MappingNode }

// Text returns a scalar as it was written.
func (v Value) Text() string {
	if v.node == nil {
		return ""
	}
	return v.node.Value
}

// Place returns FILE:LINE.
func (v Value) Place() string { return fmt.Sprintf("%s:%d", v.file.name, v.node.Line) }

// Errorf returns a configuration error at the value's place.
func (v Value) Errorf(format string, args ...any) schema.Reason {
	return schema.ConfigInvalid.Reason("%s: %s", v.Place(), fmt.Sprintf(format, args...))
}

// Items returns the items of a list. Anything else is a list of one, or of none if it is null.
func (v Value) Items() (items []Value) {
	if v.IsNull() {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		return []Value{v}
	}
	for _, n := range v.node.Content {
		items = append(items, v.at(n))
	}
	return items
}

// Entries returns the members of a mapping, with its merge keys applied.
func (v Value) Entries() (entries []Entry, err error) {
	if v.IsNull() {
		return nil, nil
	}
	if !v.IsMapping() {
		return nil, v.Errorf("expected keys and values, such as {name: value}, but found %s", v.describe())
	}
	var merged []Entry
	seen := map[string]bool{}
	for i := 0; i < len(v.node.Content); i += 2 {
		key, value := v.at(v.node.Content[i]), v.at(v.node.Content[i+1])
		switch {
		case key.node.ShortTag() == "!!merge":
			for _, source := range value.Items() {
				more, err := source.Entries()
				if err != nil {
					return nil, err
				}
				merged = append(merged, more...)
			}
		case key.node.Kind != yaml.ScalarNode:
			return nil, key.Errorf("a key must be a word; put quotes around a value that has braces")
		case seen[key.Text()]:
			return nil, key.Errorf("%q is given twice", key.Text())
		default:
			seen[key.Text()] = true
			entries = append(entries, Entry{key, value})
		}
	}
	for _, e := range merged {
		if !seen[e.Key.Text()] {
			seen[e.Key.Text()] = true
			entries = append(entries, e)
		}
	}
	return entries, nil
}

// Find returns the value under a path of keys, which is absent if there is none.
func (v Value) Find(path ...string) Value {
	if len(path) == 0 {
		return v
	}
	if !v.IsMapping() {
		return Value{}
	}
	members, known := v.file.members.Load(v.node)
	if !known {
		entries, _ := v.Entries()
		byKey := map[string]Value{}
		for _, e := range entries {
			byKey[e.Key.Text()] = e.Value
		}
		members, _ = v.file.members.LoadOrStore(v.node, byKey)
	}
	return members.(map[string]Value)[path[0]].Find(path[1:]...)
}

func (v Value) describe() string {
	switch {
	case v.IsNull():
		return "nothing"
	case v.IsMapping():
		return "keys and values"
	case v.node.Kind == yaml.SequenceNode:
		return "a list"
	}
	return fmt.Sprintf("%.60q", strings.TrimSpace(v.Text()))
}
