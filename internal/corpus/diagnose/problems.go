package diagnose

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/thesis/thesis/internal/project/strictyaml"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

// File lists a project's known problems. It is committed, and locked.
const File = ".prothesis/known-problems.yaml"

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
	Command string      `json:"command,omitempty" yaml:"command,omitempty"`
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
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	list, err := strictyaml.Read(path, File)
	if err != nil {
		return nil, err
	}
	if list.IsMapping() {
		return nil, list.Errorf(`expected a list of entries, each beginning with "- id:"`)
	}
	var problems Problems
	taken := map[string]bool{}
	for _, item := range list.Items() {
		p, err := readProblem(item)
		if err != nil {
			return nil, err
		}
		if taken[p.ID] {
			return nil, item.Errorf("the id %q is used twice", p.ID)
		}
		problems, taken[p.ID] = append(problems, p), true
	}
	return problems, nil
}

func readProblem(item strictyaml.Value) (p Problem, err error) {
	if err := item.Decode(&p); err != nil {
		return p, err
	}
	switch match := item.Find("match"); {
	case p.Match.Code == "":
		return p, item.Errorf("the entry %q has no match.code, so it is a catch-all that would explain any outcome", p.ID).
			Try("name one reason code; `thesis diagnose` prints an entry for each group of outcomes")
	case !p.Match.Code.Known():
		var codes []string
		for _, info := range schema.Codes() {
			codes = append(codes, string(info.Code))
		}
		return p, match.Find("code").Errorf("unknown reason code %q%s", p.Match.Code, suggest.For(string(p.Match.Code), codes))
	}
	for _, key := range []string{"id", "title", "class"} {
		if strings.TrimSpace(item.Find(key).Text()) == "" {
			return p, item.Errorf("the entry has no %s", key)
		}
	}
	// Taken as absent, an empty value would silently widen the match.
	entries, _ := item.Find("match").Entries()
	for _, e := range entries {
		if strings.TrimSpace(e.Value.Text()) == "" {
			return p, e.Value.Errorf("%s is empty", e.Key.Text()).Try("give it a value, or leave the key out")
		}
	}
	if p.log, err = pattern(item.Find("match", "log")); err != nil {
		return p, err
	}
	p.message, err = pattern(item.Find("match", "message"))
	return p, err
}

func pattern(v strictyaml.Value) (*regexp.Regexp, error) {
	if !v.Present() {
		return nil, nil
	}
	// A block scalar ends with a newline, which no line has.
	re, err := regexp.Compile(strings.TrimRight(v.Text(), "\n"))
	if err != nil {
		return nil, v.Errorf("%v", err)
	}
	if re.MatchString("") {
		return nil, v.Errorf("the pattern %q matches an empty line, so it narrows nothing", v.Text())
	}
	return re, nil
}
