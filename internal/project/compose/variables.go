package compose

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/compose-spec/compose-go/v2/template"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"
	"go.yaml.in/yaml/v3"
)

const unsetHint = "set it in .env or under a profile's env, " +
	"give it a default as in ${%s:-value}, or write $$ for a literal $"

// variables fills in ${NAME}, and remembers enough to explain what it did.
type variables struct {
	values map[string]string
	// used maps each value that was filled in to its variable.
	used map[string]string
	// results and problems are by the text as written.
	results  map[string]string
	problems map[string]problem
	// blanks lists, by the text as written, the variables in it that are not set.
	blanks map[string][]string
	// incomplete says, of a variable from a file, where a blank went into its value.
	incomplete map[string]spot
	// unset lists the variables that compose-go has warned of since the start of the last substitution, and
	// lastIncomplete names an incomplete one that it used.
	unset          []string
	lastIncomplete string
}

type problem struct {
	message, hint string
	// blank marks a text that Compose fills in all the same, with nothing for a variable that is not set.
	blank bool
}

func newVariables(dir string, own map[string]string) *variables {
	v := &variables{
		values: types.NewMapping(os.Environ()), used: map[string]string{}, results: map[string]string{},
		problems: map[string]problem{}, blanks: map[string][]string{}, incomplete: map[string]spot{},
	}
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
	if _, err := fmt.Sscanf(e.Message, "The %q variable is not set", &name); err == nil {
		v.unset = append(v.unset, name)
	}
	return nil
}

// begin starts a substitution.
func (v *variables) begin() { v.unset, v.lastIncomplete = nil, "" }

// use records that the present substitution reads a variable.
func (v *variables) use(name string) {
	if _, ok := v.incomplete[name]; ok {
		v.lastIncomplete = name
	}
}

func (v *variables) recording(lookup func(string) (string, bool)) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, ok := lookup(name)
		v.use(name)
		// Compose splits mounts, links and hosts at these, so a part may show alone.
		for part := range strings.FieldsFuncSeq(value, func(c rune) bool { return c == ':' || c == '=' }) {
			v.used[part] = name
		}
		if value != "" {
			v.used[value] = name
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
	v.begin()
	result, err := fillIn(text, v.recording(lookup))
	v.results[text] = result
	if p, found := v.explain(err); found {
		v.problems[text], v.blanks[text] = p, v.unset
	}
	return result, nil
}

// explain says what was wrong with the last substitution, which returned err.
func (v *variables) explain(err error) (problem, bool) {
	if missing, ok := errors.AsType[*template.MissingRequiredError](err); ok {
		return problem{message: v.hide(missing.Error()), hint: "set it in .env or under a profile's env"}, true
	}
	if _, ok := errors.AsType[*template.InvalidTemplateError](err); ok {
		return problem{
			message: "a ${...} here is not one that Compose can fill in",
			hint:    "write ${NAME} or ${NAME:-default}, or $$ for a literal $",
		}, true
	}
	if len(v.unset) > 0 {
		name := v.unset[0]
		return problem{fmt.Sprintf("the variable %s is not set", name), fmt.Sprintf(unsetHint, name), true}, true
	}
	name := v.lastIncomplete
	message := fmt.Sprintf("the variable %s is made of one that is not set, at %s", name, v.incomplete[name])
	return problem{message, fmt.Sprintf(unsetHint, "NAME"), true}, name != ""
}

func (v *variables) filled(text string) string {
	if result, ok := v.results[text]; ok {
		return result
	}
	return text
}

// maxShown bounds a text that is searched for values. A longer one is left out whole, since a cut could split a value.
const maxShown = 16 << 10

// hide puts ${NAME} back wherever text shows a variable's value. A short value
// is hidden only as a whole word.
func (v *variables) hide(text string) string {
	if len(text) > maxShown {
		return fmt.Sprintf("(a text of %d bytes)", len(text))
	}
	valid := strings.ToValidUTF8(text, "\uFFFD")
	patterns := slices.DeleteFunc(slices.Collect(maps.Keys(v.used)), func(value string) bool {
		return !strings.Contains(valid, strings.ToValidUTF8(value, "\uFFFD"))
	})
	if len(patterns) == 0 {
		return text
	}
	slices.SortFunc(patterns, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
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

// noteBlanks is checkFilled, but lets a variable that is not set be blank, as Compose does.
func (r *reader) noteBlanks(under spot) {
	for _, s := range under.scalars() {
		if p, ok := r.vars.problems[s.node.Value]; ok && !p.blank {
			r.fail(s, p.hint, "%s", p.message)
		}
		for _, name := range r.vars.blanks[s.node.Value] {
			r.noteBlank(s, name)
		}
	}
}

// noteBlank notes the first use of a variable that is not set.
func (r *reader) noteBlank(at spot, name string) {
	if !r.notedBlank[name] {
		r.notedBlank[name] = true
		r.note(at, "the variable %s is not set, and is blank", name)
	}
}

// neverBlank lists, by section, the keys that name a path of the host, an image or a program. With a part missing,
// such a name is that of something else: ${DIR}/data becomes /data.
var neverBlank = map[string][]string{
	"services": {"image", "volumes", "env_file", "extends", extensionKey},
	"volumes":  {"driver_opts"},
	"configs":  {"file"},
	"secrets":  {"file"},
}

// checkNamesFilled refuses a blank in what a definition names.
func (r *reader) checkNamesFilled(section string, definition spot) {
	for _, key := range neverBlank[section] {
		r.checkFilled(definition.get(key))
	}
	r.checkBuildFilled(definition.get("build"))
	if words := definition.get("entrypoint").scalars(); len(words) > 0 {
		if program, _, _ := strings.Cut(words[0].node.Value, " "); strings.Contains(program, "$") {
			r.checkFilled(words[0])
		}
	}
}

func (r *reader) checkBuildFilled(build spot) {
	if build.is(yaml.ScalarNode) {
		r.checkFilled(build)
	}
	for _, key := range []string{"context", "dockerfile", "target", "additional_contexts"} {
		r.checkFilled(build.get(key))
	}
}

// checkVariables looks at all that the active services use.
func (r *reader) checkVariables() {
	for _, s := range r.sources {
		r.noteBlanks(s.top().get("name"))
	}
	r.eachUsed(func(section, name string) {
		for _, definition := range r.definitions(section, name) {
			r.checkNamesFilled(section, definition)
			r.noteBlanks(definition)
		}
	})
}
