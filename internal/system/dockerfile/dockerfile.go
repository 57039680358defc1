// Package dockerfile finds where a Dockerfile names the images that it takes files from.
package dockerfile

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/thesis/thesis/internal/text"
)

// Read reads UTF-8, or UTF-16 with a byte order mark, as PowerShell writes it, with any line ends.
func Read(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	// Beside an LF a CR stays, as it does in a here-document that Docker builds.
	if decoded := text.Decode(raw); bytes.Contains(decoded, []byte("\n")) {
		return decoded, err
	}
	return []byte(text.DecodeLines(raw)), err
}

// Source is a name after FROM or from=.
type Source struct {
	// Name has its arguments filled in.
	Name string
	// Stage says that a stage of the same file has the name, so it is no image.
	Stage bool

	// written is the name as its instruction has it, between the lines first and last.
	written     string
	flag        bool
	first, last int
	// platform and as are the --platform and the name that a FROM gives its stage.
	platform, as string
}

var fromFlag = regexp.MustCompile(`^--(?:from=|mount=(?:.*,)?from=)([^,]+)`)

// Sources lists the sources in order, given the build's arguments. A file that
// cannot be parsed has none: its build will say why.
func Sources(file []byte, given map[string]string) []Source {
	return sources(file, given, map[string]string{})
}

func sources(file []byte, given, predefined map[string]string) (sources []Source) {
	parsed, err := parser.Parse(bytes.NewReader(file))
	if err != nil {
		return nil
	}
	args := arguments{shell.NewLex(parsed.EscapeToken), given, predefined}
	// FROM sees only the arguments that come before the first stage, and the stages before itself.
	global, stages := args, map[string]bool{}
	for _, node := range parsed.AST.Children {
		words := wordsOf(node)
		add := func(written string, flag bool, args arguments) {
			name := args.expand(written)
			stage := stages[strings.ToLower(name)]
			sources = append(sources, Source{
				Name: name, Stage: stage, written: written, flag: flag, first: node.StartLine, last: node.EndLine,
			})
		}
		switch instruction := strings.ToUpper(node.Value); {
		case instruction == "FROM" && len(words) > 0:
			if len(sources) == 0 {
				args.values = maps.Clone(args.values)
			}
			add(words[0], false, global)
			from := &sources[len(sources)-1]
			if len(words) == 3 {
				from.as, stages[strings.ToLower(words[2])] = words[2], true
			}
			for _, flag := range node.Flags {
				if platform, ok := strings.CutPrefix(flag, "--platform="); ok {
					from.platform = global.expand(platform)
				}
			}
		case instruction == "ARG":
			args.declare(words)
		case instruction == "COPY", instruction == "RUN":
			for _, flag := range node.Flags {
				if m := fromFlag.FindStringSubmatch(flag); m != nil {
					add(m[1], true, args)
				}
			}
		}
	}
	for i, s := range sources {
		// A flag may name a later stage, or give a stage's number.
		if s.flag && (stages[strings.ToLower(s.Name)] || strings.Trim(s.Name, "0123456789") == "") {
			sources[i].Stage = true
		}
	}
	return sources
}

// Redirect returns the file with each source for which to returns an image replaced by that. No line moves.
func Redirect(file []byte, given map[string]string, to func(Source) (image string)) ([]byte, error) {
	lines := slices.Collect(strings.Lines(string(file)))
	for _, s := range Sources(file, given) {
		image := to(s)
		if image == "" {
			continue
		}
		before := `^|\s`
		if s.flag {
			before = `from=["']?`
		}
		place := regexp.MustCompile(`(?:` + before + `)(` + regexp.QuoteMeta(s.written) + `)(?:$|[\s,"'\\])`)
		instruction := lines[s.first-1 : min(s.last, len(lines))]
		i := slices.IndexFunc(instruction, func(line string) bool {
			return !strings.HasPrefix(strings.TrimSpace(line), "#") && place.MatchString(line)
		})
		if i < 0 {
			return nil, fmt.Errorf("line %d of the Dockerfile has the name %s in pieces", s.first, s.written)
		}
		at := place.FindStringSubmatchIndex(instruction[i])
		instruction[i] = instruction[i][:at[2]] + image + instruction[i][at[3]:]
	}
	return []byte(strings.Join(lines, "")), nil
}

func wordsOf(node *parser.Node) (words []string) {
	for word := node.Next; word != nil; word = word.Next {
		words = append(words, word.Value)
	}
	return words
}

// longestName is more than any image's name takes. Arguments that double each other must not grow without end.
const longestName = 1024

// arguments are the values of ARG. They are a shell.EnvGetter.
type arguments struct {
	lexer         *shell.Lex
	given, values map[string]string
}

func (a arguments) Keys() []string { return slices.Collect(maps.Keys(a.values)) }

func (a arguments) Get(name string) (string, bool) {
	value, ok := a.values[name]
	return value, ok
}

func (a arguments) declare(words []string) {
	for _, word := range words {
		name, fallback, hasFallback := strings.Cut(word, "=")
		if value, ok := a.given[name]; ok {
			a.values[name] = value[:min(len(value), longestName)]
		} else if hasFallback {
			a.values[name] = a.expand(fallback)
		}
	}
}

func (a arguments) expand(word string) string {
	value, _, _ := a.lexer.ProcessWord(word[:min(len(word), longestName)], a)
	return strings.Clone(value[:min(len(value), longestName)])
}
