package compose

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/pkg/schema"
)

// source is one YAML document as it was written. compose-go keeps no
// positions, so messages find theirs here.
type source struct {
	// name is the file's path as the user would write it.
	name, path string
	root       *yaml.Node
	// extended marks a file that only lends services to `extends`.
	extended bool
	// dir is the folder that its relative paths start from.
	dir string
	// index holds the services, volumes and the like, by section and name.
	index map[[2]string]spot
}

// defined returns where the document defines something, which has no node if it does not.
func (s *source) defined(section, name string) spot {
	if s.index == nil {
		s.index = map[[2]string]spot{}
		for _, section := range s.top().entries() {
			for _, e := range section.entries() {
				s.index[[2]string{section.key, e.key}] = e.spot
			}
		}
	}
	return s.index[[2]string{section, name}]
}

// spot is a place in a file.
type spot struct {
	file string
	line int
	// node is the value there, if the file is YAML.
	node *yaml.Node
}

func (s spot) String() string { return fmt.Sprintf("%s:%d", s.file, max(s.line, 1)) }

func (s spot) reason(hint, format string, args ...any) schema.Reason {
	message := fmt.Sprintf(format, args...)
	if s.file != "" {
		message = s.String() + ": " + message
	}
	return schema.ConfigInvalid.Reason("%s", message).Try("%s", hint)
}

func (s *source) top() spot { return spot{s.name, s.root.Line, s.root} }

// entry is a key of a mapping, or with no key, an item of a list.
type entry struct {
	key string
	spot
}

func resolved(n *yaml.Node) *yaml.Node {
	if n != nil && n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func (s spot) is(kind yaml.Kind) bool { return s.node != nil && s.node.Kind == kind }

// entries lists what a mapping or a list holds, with aliases and merge keys followed.
func (s spot) entries() []entry {
	var all []entry
	if s.is(yaml.SequenceNode) {
		for _, item := range s.node.Content {
			all = append(all, entry{"", spot{s.file, item.Line, resolved(item)}})
		}
		return all
	}
	visited, taken := map[*yaml.Node]bool{}, map[string]bool{}
	for queue := []*yaml.Node{s.node}; len(queue) > 0; queue = queue[1:] {
		n := resolved(queue[0])
		if n == nil || visited[n] {
			continue
		}
		visited[n] = true
		if n.Kind == yaml.SequenceNode {
			queue = append(queue, n.Content...)
		}
		for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			key, value := n.Content[i], n.Content[i+1]
			if name := resolved(key).Value; key.ShortTag() == "!!merge" {
				queue = append(queue, value)
			} else if !taken[name] {
				taken[name] = true
				all = append(all, entry{name, spot{s.file, key.Line, resolved(value)}})
			}
		}
	}
	return all
}

// follow goes along path as far as it can, and says how many steps that was.
func (s spot) follow(path ...string) (spot, int) {
	for i, key := range path {
		entries := s.entries()
		found := slices.IndexFunc(entries, func(e entry) bool {
			return e.key == key || e.key == "" && e.node.Value == key
		})
		if found < 0 {
			return s, i
		}
		s = entries[found].spot
	}
	return s, len(path)
}

// get returns the value at path, which has no node if it is absent.
func (s spot) get(path ...string) spot {
	if found, steps := s.follow(path...); steps == len(path) {
		return found
	}
	return spot{s.file, s.line, nil}
}

// scalars lists every scalar at or under s, once.
func (s spot) scalars() []spot {
	var all []spot
	visited := map[*yaml.Node]bool{}
	var visit func(spot)
	visit = func(s spot) {
		if s.node == nil || visited[s.node] {
			return
		}
		visited[s.node] = true
		if s.is(yaml.ScalarNode) {
			all = append(all, s)
		}
		for _, e := range s.entries() {
			visit(e.spot)
		}
	}
	visit(s)
	return all
}

// definitions lists the places that define a service, a volume or the like, the
// one that wins first. A service's include those of the services that it extends.
func (r *reader) definitions(section, name string) []spot {
	var all []spot
	add := func(s spot) {
		if s.node != nil && !slices.Contains(all, s) {
			all = append(all, s)
		}
	}
	for _, s := range r.sources {
		if !s.extended {
			add(s.defined(section, name))
		}
	}
	for i := 0; i < len(all); i++ {
		parent, sameFile := all[i].get("extends"), all[i].get("extends", "file").node == nil
		if parent.is(yaml.MappingNode) {
			parent = parent.get("service")
		}
		for _, s := range r.sources {
			if parent.node != nil && sameFile == (s.name == parent.file) {
				add(s.defined(section, parent.node.Value))
			}
		}
	}
	return all
}

// at returns where a key is set, or else the nearest place above it. The
// entry itself is placed where it is first defined.
func (r *reader) at(section, name string, path ...string) spot {
	best, most := r.sources[0].top(), -1
	for _, s := range r.sources {
		if found := s.defined(section, name); found.node != nil && !s.extended {
			best, most = found, 0
		}
	}
	for _, definition := range r.definitions(section, name) {
		if found, steps := definition.follow(path...); steps > most {
			best, most = found, steps
		}
	}
	return best
}

func (r *reader) service(name string, path ...string) spot { return r.at("services", name, path...) }

// item returns the item of a service's list that mentions text.
func (r *reader) item(name, key, text string) spot {
	for _, definition := range r.definitions("services", name) {
		for _, s := range definition.get(key).scalars() {
			filled := r.vars.filled(s.node.Value)
			if slices.ContainsFunc(strings.Split(filled, ":"), func(part string) bool {
				return part != "" && strings.TrimSuffix(part, "/") == text
			}) {
				return s
			}
		}
	}
	return r.service(name, key)
}
