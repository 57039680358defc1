package compose

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/internal/project/yamlsize"
	"github.com/thesis/thesis/internal/text"
)

const (
	maxFileSize = 4 << 20
	// maxDefined counts the services that do not run, too.
	maxDefined = 1000
)

var (
	defaultFiles  = []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}
	overrideFiles = []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"}

	remote     = regexp.MustCompile(`^(\w+://|git@|github\.com/)`)
	errorStart = regexp.MustCompile(`^yaml: (unmarshal errors:\s+)?(line \d+: )?`)
)

// Find returns the files that Compose would read by itself in dir: those that
// COMPOSE_FILE names, or else the main one and its override, or none.
func Find(dir string) []string {
	r := newReader(Options{Dir: dir})
	defer r.vars.listen()()
	r.readDotEnv(dir)
	return r.find()
}

func (r *reader) find() []string {
	if named := r.vars.values["COMPOSE_FILE"]; named != "" {
		return strings.Split(named, cmp.Or(r.vars.values["COMPOSE_PATH_SEPARATOR"], string(os.PathListSeparator)))
	}
	var found []string
	for _, names := range [][]string{defaultFiles, overrideFiles} {
		if i := slices.IndexFunc(names, func(name string) bool { return exists(filepath.Join(r.Dir, name)) }); i >= 0 {
			found = append(found, names[i])
		} else if found == nil {
			break
		}
	}
	return found
}

func exists(path string) bool { _, err := os.Stat(path); return err == nil }

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// files returns the absolute paths of the files to merge.
func (r *reader) files() []string {
	files := slices.Clone(r.Files)
	if len(files) == 0 {
		files = r.find()
	}
	if len(files) == 0 {
		r.fail(spot{}, "add a compose.yaml, or name the file under compose in thesis.yaml",
			"no Compose file in %s (looked for %s)", r.Dir, strings.Join(defaultFiles, ", "))
	}
	for i, file := range files {
		files[i] = absolute(r.Dir, file)
	}
	return files
}

// name shows a path relative to the project.
func (r *reader) name(path string) string {
	if rel, err := filepath.Rel(r.Dir, path); err == nil {
		return filepath.ToSlash(rel)
	}
	return path
}

// readText returns a file as UTF-8 with LF line ends, however it was saved.
func readText(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, cause(err)
	case path == os.DevNull:
		return []byte{}, nil
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	}
	raw, err := os.ReadFile(path)
	return []byte(text.DecodeLines(raw)), cause(err)
}

// cause strips the path from an error, since a path may hold a variable's value.
func cause(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}

// parse returns a file's documents, the last first.
func (r *reader) parse(path string, text []byte) (documents []*source) {
	name := r.name(path)
	roots, err := decode(text)
	if excess, ok := errors.AsType[*yamlsize.Refusal](err); ok {
		r.fail(spot{file: name, line: excess.Line}, sizeHint, "%s", excess.Message)
	} else if err != nil {
		r.failSyntax(name, text, err)
	} else if roots == nil {
		r.fail(spot{file: name}, "start it with `services:`", "the file is empty")
	}
	for _, root := range slices.Backward(roots) {
		s := &source{name: name, path: path, root: root}
		if !s.top().is(yaml.MappingNode) {
			r.fail(s.top(), "start it with `services:`, and remove any stray `---`", "a Compose file must be a mapping")
		} else if services := s.top().get("services"); len(services.entries()) > maxDefined {
			r.fail(services, "make a smaller file for the test", "a Compose file may define at most %d services", maxDefined)
		}
		documents = append(documents, s)
	}
	return documents
}

func decode(text []byte) (roots []*yaml.Node, err error) {
	var total yamlsize.Size
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, yamlsize.Explain(err)
		}
		size, refusal := new(yamlsize.Meter).Measure(document.Content[0])
		if refusal != nil {
			return nil, refusal
		}
		if total = total.Plus(size); total.Excess() != "" {
			return nil, &yamlsize.Refusal{Line: document.Line, Message: total.Excess()}
		}
		// Decoding finds repeated keys, and values that do not fit their tags.
		if err := document.Decode(new(any)); err != nil {
			return nil, err
		}
		roots = append(roots, resolved(document.Content[0]))
	}
}

// failSyntax blames the line that brings the error about. The parser's own
// line is often where the enclosing block starts.
func (r *reader) failSyntax(name string, text []byte, err error) {
	lines := bytes.SplitAfter(text, []byte("\n"))
	culprit := sort.Search(len(lines)-1, func(i int) bool {
		_, partial := decode(bytes.Join(lines[:i+1], nil))
		return partial != nil && partial.Error() == err.Error()
	})
	problem, _, _ := strings.Cut(errorStart.ReplaceAllString(err.Error(), ""), "\n")
	hint := "check the indentation, quotes and brackets here and on the line before"
	switch {
	case bytes.HasPrefix(bytes.TrimLeft(lines[culprit], " "), []byte("\t")):
		hint = "indent with spaces, not tabs"
	case bytes.HasPrefix(lines[culprit], []byte("```")):
		hint = "remove the Markdown fence"
	case bytes.Contains(bytes.Join(lines[max(culprit-1, 0):culprit+1], nil), []byte("\u00a0")):
		hint = "replace the no-break space here or on the line before with a plain one"
	case strings.Contains(problem, "unknown anchor"):
		hint = "define the anchor earlier in the same file, or quote a value that starts with *"
	case strings.Contains(problem, "UTF-8"), strings.Contains(problem, "control characters"):
		hint = "save the file as UTF-8"
	case strings.Contains(problem, "already defined"):
		hint = "keep one of the two"
	}
	r.fail(spot{file: name, line: culprit + 1}, hint, "invalid YAML: %s", problem)
}
