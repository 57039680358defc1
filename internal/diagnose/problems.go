package diagnose

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

// File lists a project's known problems. It is committed, and locked.
const File = ".prothesis/known-problems.yaml"

const maxFile = 1 << 20

// Problem is a known cause of outcomes that are neither PASS nor FAIL.
type Problem struct {
	ID    string `json:"id" yaml:"id"`
	Title string `json:"title" yaml:"title"`
	Class string `json:"class" yaml:"class"`
	// Ledger is the problem's id in the team's own tracker.
	Ledger string `json:"ledger,omitempty" yaml:"ledger,omitempty"`
	Match  Match  `json:"match" yaml:"match"`

	log, message *regexp.Regexp
}

// Match selects the outcomes with one reason code. Each other field that is set narrows it.
type Match struct {
	Code    schema.Code `json:"code" yaml:"code"`
	Profile string      `json:"profile,omitempty" yaml:"profile,omitempty"`
	Node    string      `json:"node,omitempty" yaml:"node,omitempty"`
	Fault   string      `json:"fault,omitempty" yaml:"fault,omitempty"`
	// Log and Message are regular expressions.
	Log     string `json:"log,omitempty" yaml:"log,omitempty"`
	Message string `json:"message,omitempty" yaml:"message,omitempty"`
}

// Problems are the entries of File, in its order.
type Problems []Problem

// Load reads a project's known problems. With no file there are none.
func Load(projectDir string) (Problems, error) {
	path := filepath.Join(projectDir, File)
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFile) {
		return nil, schema.ConfigInvalid.Reason("%s is not a file of at most %d bytes", File, maxFile)
	}
	text, err := corpus.ReadText(path)
	if err != nil {
		return nil, schema.ConfigInvalid.Reason("reading %s: %v", File, err)
	}
	return parse(text)
}

func parse(text string) (Problems, error) {
	var problems Problems
	for dec := yaml.NewDecoder(strings.NewReader(text)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return problems, nil
		} else if err != nil {
			return nil, schema.ConfigInvalid.Reason("%s: %s", File, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		list := doc.Content[0]
		if list.Kind != yaml.SequenceNode && list.ShortTag() != "!!null" {
			return nil, invalid(list, "want a list of entries, each beginning with \"- id:\"")
		}
		for _, node := range list.Content {
			p, err := parseProblem(node)
			if err != nil {
				return nil, err
			}
			if slices.ContainsFunc(problems, func(seen Problem) bool { return seen.ID == p.ID }) {
				return nil, invalid(node, "the id %q is used twice", p.ID)
			}
			problems = append(problems, p)
		}
	}
}

func parseProblem(node *yaml.Node) (p Problem, err error) {
	entry, err := fields(node, map[string]*string{"id": &p.ID, "title": &p.Title, "class": &p.Class, "ledger": &p.Ledger, "match": nil})
	if err != nil {
		return p, err
	}
	m, match := &p.Match, map[string]yaml.Node{}
	if node := entry["match"]; node.Kind != 0 && node.ShortTag() != "!!null" {
		match, err = fields(&node, map[string]*string{
			"code": (*string)(&m.Code), "profile": &m.Profile, "node": &m.Node, "fault": &m.Fault, "log": &m.Log, "message": &m.Message,
		})
		if err != nil {
			return p, err
		}
	}
	switch {
	case p.ID == "":
		return p, invalid(node, "the entry has no id")
	case m.Code == "":
		return p, invalid(node, "%q has no match.code, so it is a catch-all that would explain any outcome", p.ID).
			Try("name one reason code; `thesis diagnose` prints an entry for each group of outcomes")
	case !m.Code.Known():
		var codes []string
		for _, info := range schema.Codes() {
			codes = append(codes, string(info.Code))
		}
		return p, invalid(new(match["code"]), "unknown reason code %q%s", m.Code, suggest.For(string(m.Code), codes))
	case p.Title == "":
		return p, invalid(node, "%q has no title", p.ID)
	case p.Class == "":
		return p, invalid(node, "%q has no class", p.ID)
	}
	if p.log, err = pattern(m.Log, match["log"]); err != nil {
		return p, err
	}
	p.message, err = pattern(m.Message, match["message"])
	return p, err
}

// fields reads a mapping's text values into targets. A nil target is a key that
// the caller reads from the nodes returned.
func fields(node *yaml.Node, targets map[string]*string) (map[string]yaml.Node, error) {
	known := slices.Sorted(maps.Keys(targets))
	if resolve(node).Kind != yaml.MappingNode {
		return nil, invalid(node, "want a mapping with the keys %s", strings.Join(known, ", "))
	}
	var values map[string]yaml.Node
	if err := node.Decode(&values); err != nil {
		return nil, invalid(node, "%s", strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: unmarshal errors:")), " "))
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value := resolve(new(values[key]))
		target, ok := targets[key]
		switch {
		case !ok:
			return nil, invalid(value, "unknown key %q%s", key, suggest.For(key, known))
		case target == nil:
		case value.Kind != yaml.ScalarNode:
			return nil, invalid(value, "%s takes one value", key)
		// Read as absent, an empty value would silently widen a match.
		case value.ShortTag() == "!!null" || strings.TrimSpace(value.Value) == "":
			return nil, invalid(value, "%s is empty", key).Try("give it a value, in quotes if it begins with #, or leave the key out")
		default:
			*target = strings.TrimRight(value.Value, "\n")
		}
	}
	return values, nil
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func pattern(text string, at yaml.Node) (*regexp.Regexp, error) {
	if text == "" {
		return nil, nil
	}
	re, err := regexp.Compile(text)
	if err != nil {
		return nil, invalid(&at, "%v", err)
	}
	if re.MatchString("") {
		return nil, invalid(&at, "the pattern %q matches an empty line, so it narrows nothing", text)
	}
	return re, nil
}

func invalid(at *yaml.Node, format string, args ...any) schema.Reason {
	return schema.ConfigInvalid.Reason("%s:%d: %s", File, at.Line, fmt.Sprintf(format, args...))
}
