package compose

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/thesis/thesis/internal/project/yamlsize"
	"github.com/thesis/thesis/internal/system"
)

const (
	sizeHint = "look for aliases, variables, extends or includes that repeat each other; docs/limits.md has the limits"
	// maxProjectName is what a file system allows a folder, whose name is the default.
	maxProjectName = 255
)

// scope is what a file is read with. An include begins a new one.
type scope struct {
	// dir is where relative paths start.
	dir   string
	env   map[string]string
	meter *yamlsize.Meter
	// passes counts the documents that override or include the file. compose-go goes over it again for each.
	passes int64
	// extended holds the files that have been opened for `extends`.
	extended map[string]bool
}

func newScope(dir string, env map[string]string, passes int64) scope {
	in := scope{dir: dir, env: env, passes: passes, extended: map[string]bool{}}
	in.meter = &yamlsize.Meter{Text: in.textCost, Extra: in.commandCost}
	return in
}

// textCost returns the bytes that it takes to fill in a text.
func (in scope) textCost(text string) (bytes int64, refusal string) {
	// A name that is given no value is passed through.
	bytes = int64(len(in.env[text]))
	for _, piece := range pieces(text) {
		c := costOf(piece)
		if c.refusal != "" {
			return 0, c.refusal
		}
		bytes += c.bytes
		for _, name := range reference.FindAllStringSubmatch(strings.ReplaceAll(piece, "$$", ""), -1) {
			if bytes <= yamlsize.MaxBytes {
				bytes += c.ofValue(in.env[name[1]])
			}
		}
	}
	return bytes, ""
}

// commandCost is for a command that is one text, which compose-go splits in a time that grows with its square.
func (in scope) commandCost(key, text string) int64 {
	if key != "command" && key != "entrypoint" {
		return 0
	}
	length := int64(len(in.fill(text)))
	return length * length / 256
}

// fill fills in a text that has been counted. What is wrong with it is found later.
func (in scope) fill(text string) string {
	filled, _ := fillIn(text, lookupIn(in.env))
	return filled
}

// braces finds the end of a ${...}, and its start, with the sign of a default or a demand if it has one.
var braces = regexp.MustCompile(`\$\{(?:\w+:?[-+?])?|\}`)

// cost is what compose-go spends on a text. For each ${NAME:-default} and the
// like it reads the rest of the line again, and copies what that was filled in to.
type cost struct {
	bytes int64
	// defaults is the most that one line has.
	defaults int64
	refusal  string
}

// ofValue returns the bytes for one use of a variable in the text.
func (c cost) ofValue(value string) int64 { return (1 + c.defaults) * int64(len(value)) }

func costOf(text string) cost {
	c := cost{bytes: int64(len(text))}
	if !strings.Contains(text, "${") {
		return c
	}
	for line := range strings.Lines(text) {
		depth, defaults := 0, int64(0)
		for at := braces.FindStringIndex(line); at != nil; at = braces.FindStringIndex(line) {
			found := line[at[0]:at[1]]
			if line = line[at[1]:]; found == "}" {
				depth = max(depth-1, 0)
			} else if depth++; depth > yamlsize.MaxDepth {
				return cost{refusal: fmt.Sprintf("variables are nested more than %d levels deep", yamlsize.MaxDepth)}
			} else if found != "${" {
				c.bytes, defaults = c.bytes+int64(len(line)), defaults+1
			}
		}
		c.defaults = max(c.defaults, defaults)
	}
	if c.bytes > yamlsize.MaxBytes {
		c.refusal = fmt.Sprintf("a line has too many defaults: reading the rest of it again for each ${NAME:-default} "+
			"comes to more than %d MiB, so split the line", yamlsize.MaxBytes>>20)
	}
	return c
}

// count adds to the size of all that has been read, and reports whether to go on.
func (r *reader) count(at spot, size yamlsize.Size) bool {
	r.size = r.size.Plus(size)
	excess := r.size.Excess()
	if excess != "" {
		r.fail(at, sizeHint, "by here, %s", excess)
	}
	return excess == ""
}

func (r *reader) countBytes(at spot, bytes int64) bool {
	return r.count(at, yamlsize.Size{Bytes: bytes})
}

// measure returns the size of a value once it is filled in.
func (r *reader) measure(value spot, meter *yamlsize.Meter) yamlsize.Size {
	size, refusal := meter.Measure(value.node)
	if refusal != nil {
		r.fail(spot{file: value.file, line: refusal.Line}, sizeHint, "%s", refusal.Message)
	}
	return size
}

// countCopy counts a value that compose-go copies for what is written at a place.
func (r *reader) countCopy(at, value spot, in scope) {
	r.countPasses(at, r.measure(value, in.meter), in)
}

func (r *reader) countPasses(at spot, size yamlsize.Size, in scope) {
	size.Levels = max(size.Levels, 1) * in.passes
	r.count(at, size)
}

// settings is how much is written for a service, in any number of places.
type settings struct {
	size yamlsize.Size
	// hooks counts the entries of pre_start, some of which are at hooksAt.
	hooks   int
	hooksAt spot
}

func (r *reader) settingsAt(svc spot, in scope) settings {
	hooks := svc.get("pre_start")
	return settings{r.measure(svc, in.meter), len(hooks.entries()), hooks}
}

func (s settings) plus(other settings) settings {
	if s.hooks == 0 {
		s.hooksAt = other.hooksAt
	}
	return settings{s.size.Plus(other.size), s.hooks + other.hooks, s.hooksAt}
}

// countHooks counts a service again for each entry of its pre_start, into which compose-go copies it.
func (r *reader) countHooks() {
	for _, name := range sortedKeys(r.written) {
		for svc := r.written[name]; svc.hooks > 0 && r.err == nil; svc.hooks-- {
			r.count(svc.hooksAt, svc.size)
		}
	}
}

// countReplica counts one more copy of a service, as it is written or as it runs, whichever is more.
func (r *reader) countReplica(at spot, name string, svc system.Service) bool {
	// A Service is plain data, which always encodes.
	encoded, _ := json.Marshal(svc)
	return r.countBytes(at, max(int64(len(encoded)), r.written[name].size.Bytes))
}

// checkProjectName keeps short what compose-go puts before every name of a volume or network.
func (r *reader) checkProjectName(at spot, name string) {
	if len(name) > maxProjectName {
		r.fail(at, "shorten it", "the project's name is longer than %d bytes", maxProjectName)
	}
}
