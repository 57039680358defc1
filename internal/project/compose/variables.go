package compose

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"
)

const unsetHint = "set it in .env or under a profile's env, give it a default as in ${%s:-value}, or write $$ for a literal $"

// variables fills in ${NAME}, and remembers enough to explain what it did.
type variables struct {
	values map[string]string
	// used maps each value that was filled in to its variable.
	used map[string]string
	// results and problems are by the text as written.
	results  map[string]string
	problems map[string]problem
	// unset is the last variable that compose-go warned of.
	unset string
}

type problem struct{ message, hint string }

func newVariables(dir string, own map[string]string) *variables {
	v := &variables{types.NewMapping(os.Environ()), map[string]string{}, map[string]string{}, map[string]problem{}, ""}
	v.values["PWD"] = dir
	maps.Copy(v.values, own)
	return v
}

func lookupIn(sets ...map[string]string) func(string) (string, bool) {
	return func(name string) (string, bool) {
		for _, set := range sets {
			if value, ok := set[name]; ok {
				return value, true
			}
		}
		return "", false
	}
}

// logged guards logrus's one logger, which is all that compose-go tells of an unset variable.
var logged sync.Mutex

// listen takes compose-go's log for v, until the function that it returns is called.
func (v *variables) listen() (stop func()) {
	logged.Lock()
	logger := logrus.StandardLogger()
	out, level := logger.Out, logger.GetLevel()
	hooks := logger.ReplaceHooks(logrus.LevelHooks{logrus.WarnLevel: {v}})
	logger.SetOutput(io.Discard)
	logger.SetLevel(logrus.WarnLevel)
	return func() {
		logger.ReplaceHooks(hooks)
		logger.SetOutput(out)
		logger.SetLevel(level)
		logged.Unlock()
	}
}

// Levels implements logrus.Hook.
func (v *variables) Levels() []logrus.Level { return []logrus.Level{logrus.WarnLevel} }

// Fire implements logrus.Hook.
func (v *variables) Fire(e *logrus.Entry) error {
	var name string
	if _, err := fmt.Sscanf(e.Message, "The %q variable is not set", &name); err == nil && v.unset == "" {
		v.unset = name
	}
	return nil
}

func (v *variables) recording(lookup func(string) (string, bool)) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := lookup(name)
		// Compose splits mounts, links and hosts at these, so a part may show alone.
		for _, part := range append(strings.FieldsFunc(value, func(c rune) bool { return c == ':' || c == '=' }), value) {
			if part != "" {
				v.used[part] = name
			}
		}
		return value, ok
	}
}

// substitute is compose-go's, but never fails: what is wrong with a text
// matters only if a service that runs uses it.
func (v *variables) substitute(text string, lookup template.Mapping) (string, error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	v.unset = ""
	result, err := template.Substitute(text, v.recording(lookup))
	v.results[text] = result
	if p, found := v.explain(err); found {
		v.problems[text] = p
	}
	return result, nil
}

// explain says what was wrong with the last substitution, which returned err.
func (v *variables) explain(err error) (problem, bool) {
	if missing, ok := errors.AsType[*template.MissingRequiredError](err); ok {
		return problem{v.hide(missing.Error()), "set it in .env or under a profile's env"}, true
	}
	if _, ok := errors.AsType[*template.InvalidTemplateError](err); ok {
		return problem{"a ${...} here is not one that Compose can fill in", "write ${NAME} or ${NAME:-default}, or $$ for a literal $"}, true
	}
	return problem{fmt.Sprintf("the variable %s is not set", v.unset), fmt.Sprintf(unsetHint, v.unset)}, v.unset != ""
}

func (v *variables) filled(text string) string {
	if result, ok := v.results[text]; ok {
		return result
	}
	return text
}

// hide puts ${NAME} back wherever text shows a variable's value. A short value
// is hidden only as a whole word.
func (v *variables) hide(text string) string {
	if len(v.used) == 0 {
		return text
	}
	patterns := slices.SortedFunc(maps.Keys(v.used), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for i, value := range patterns {
		if patterns[i] = regexp.QuoteMeta(strings.ToValidUTF8(value, "\uFFFD")); len(value) < 4 {
			patterns[i] = `\b` + patterns[i] + `\b`
		}
	}
	return regexp.MustCompile(strings.Join(patterns, "|")).ReplaceAllStringFunc(text, func(value string) string {
		return "${" + v.used[value] + "}"
	})
}

// checkFilled refuses a variable at or under a place that could not be filled in.
func (r *reader) checkFilled(under spot) {
	for _, s := range under.scalars() {
		if p, ok := r.vars.problems[s.node.Value]; ok {
			r.fail(s, p.hint, "%s", p.message)
		}
	}
}

// checkVariables looks at all that the active services use.
func (r *reader) checkVariables() {
	for _, s := range r.sources {
		r.checkFilled(s.top().get("name"))
	}
	r.eachUsed(func(section, name string) {
		for _, definition := range r.definitions(section, name) {
			r.checkFilled(definition)
		}
	})
}

// readDotEnv adds the variables of a folder's .env that are not set yet.
func (r *reader) readDotEnv(dir string) {
	if path := filepath.Join(dir, ".env"); isFile(path) {
		types.Mapping(r.vars.values).Merge(r.readEnvFile(path, spot{}, r.vars.values))
	}
}

// readEnvFile parses a file of variables, whose values may use those in known.
func (r *reader) readEnvFile(path string, from spot, known ...map[string]string) map[string]string {
	text, err := readText(path)
	if err != nil {
		r.fail(from, "create the file, or mark it `required: false`", "cannot read %s: %v", r.vars.hide(r.name(path)), err)
		return nil
	}
	parse := func(text []byte) (map[string]string, error) {
		r.vars.unset = ""
		return dotenv.UnmarshalBytesWithLookup(slices.Concat(text, []byte("\n")), lookupIn(known...))
	}
	values, err := parse(text)
	if err == nil && r.vars.unset == "" {
		return values
	}
	// The parser's own message quotes the line, which may be a secret.
	p, found := r.vars.explain(err)
	if !found {
		p = problem{"this line is not NAME=value", "close any open quote, and start a comment with #"}
	}
	// The mistake is just after the longest start of the file that is in order.
	lines := bytes.SplitAfter(text, []byte("\n"))
	good := len(lines) - 1
	if good > maxSearchedLines {
		good = 0
	}
	for ; good > 0; good-- {
		if _, err := parse(bytes.Join(lines[:good], nil)); err == nil && r.vars.unset == "" {
			break
		}
	}
	r.fail(spot{file: r.name(path), line: good + 1}, p.hint, "%s", p.message)
	return nil
}

// maxSearchedLines bounds the search for the line of a mistake, which is quadratic.
const maxSearchedLines = 2000

// readEnvFiles puts each active service's env_file entries under its environment.
func (r *reader) readEnvFiles() {
	for _, name := range r.active {
		config := r.project.Services[name]
		own, all := config.Environment.Resolve(lookupIn(r.vars.values)).ToMapping(), types.Mapping{}
		for _, file := range config.EnvFiles {
			at := r.service(name, "env_file")
			switch {
			case !bool(file.Required) && !exists(file.Path):
			case file.Format == "raw":
				maps.Copy(all, r.readRawEnvFile(file.Path, at))
			case file.Format == "" || file.Format == dotenv.DotEnv:
				maps.Copy(all, r.readEnvFile(file.Path, at, r.vars.values, own, all))
			default:
				r.fail(at, "leave format out, or make it raw", "service %s: unknown env_file format", name)
			}
		}
		config.Environment = all.ToMappingWithEquals().OverrideBy(config.Environment)
		r.project.Services[name] = config
	}
}

// readRawEnvFile takes each value as it stands, quotes and $ included.
func (r *reader) readRawEnvFile(path string, from spot) map[string]string {
	text, err := readText(path)
	if err != nil {
		r.fail(from, "create the file, or mark it `required: false`", "cannot read %s: %v", r.vars.hide(r.name(path)), err)
	}
	values := map[string]string{}
	for line := range strings.SplitSeq(string(text), "\n") {
		name, value, ok := strings.Cut(strings.TrimLeft(line, " \t"), "=")
		if !ok {
			value, ok = r.vars.values[name]
		}
		if ok && name != "" && name[0] != '#' {
			values[name] = value
		}
	}
	return values
}
