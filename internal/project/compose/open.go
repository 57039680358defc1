package compose

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/compose-spec/compose-go/v2/template"
	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/pkg/schema"
)

// extendable are the sections whose entries may have `extends`.
var extendable = []string{"services", "jobs"}

// source adds a Compose file to the sources unless it is there, and returns its
// documents, the last first. from is the place that names it.
func (r *reader) source(path string, from spot) []*source {
	if documents, known := r.documents[path]; known || r.err != nil {
		return documents
	}
	text, err := readText(path)
	if err != nil {
		r.fail(from, "correct the path", "cannot read the Compose file %s: %v", r.vars.hide(r.name(path)), err)
		return nil
	}
	documents := r.parse(path, text)
	if r.err != nil {
		return nil
	}
	r.documents[path], r.sources = documents, append(r.sources, documents...)
	return documents
}

// openFile opens a file that those opened in the scope so far override.
func (r *reader) openFile(path string, from spot, in *scope) {
	for _, s := range r.source(path, from) {
		in.passes++
		s.extended = false
		r.open(s, *in)
	}
}

// open checks and counts a document, and opens the files that it includes or extends.
func (r *reader) open(s *source, in scope) {
	s.dir = in.dir
	if r.countCopy(s.top(), s.top(), in); r.err != nil {
		return
	}
	r.checkSpelling(s.top(), "")
	if name := s.top().get("name"); name.node != nil {
		r.checkProjectName(name, in.fill(name.node.Value))
	}
	for _, include := range s.top().get("include").entries() {
		r.openIncluded(include.spot, in)
	}
	own := map[string]settings{}
	for _, section := range extendable {
		for _, svc := range s.top().get(section).entries() {
			own[svc.key] = own[svc.key].plus(r.settingsAt(svc.spot, in)).plus(r.openParents(s, svc.spot, in))
		}
	}
	if s.extended {
		return
	}
	for name, svc := range own {
		r.written[name] = r.written[name].plus(svc)
	}
}

// openParents follows a service's `extends` to its end, and counts and returns what it takes from its parents.
func (r *reader) openParents(s *source, svc spot, in scope) (taken settings) {
	take := func(parent settings) {
		r.countPasses(svc, parent.size, in)
		taken = taken.plus(parent)
	}
	seen, documents := map[*yaml.Node]bool{}, []*source{s}
	for at := svc; at.node != nil && !seen[at.node] && r.err == nil; {
		seen[at.node] = true
		parent := at.get("extends")
		if file := parent.get("file"); file.is(yaml.ScalarNode) {
			path := r.pathAt(file, in.dir, in.env)
			in.dir = filepath.Dir(path)
			documents = r.openExtended(path, file, in)
		}
		if parent.is(yaml.MappingNode) {
			parent = parent.get("service")
		}
		if !parent.is(yaml.ScalarNode) {
			break
		}
		name := in.fill(parent.node.Value)
		// The parent may come from a file that this one includes.
		if slices.Contains(documents, s) && s.defined("include", "").node != nil {
			take(r.written[name])
		}
		at = spot{}
		for _, document := range documents {
			for _, section := range extendable {
				if found := document.defined(section, name); found.node != nil {
					take(r.settingsAt(found, in))
					if at.get("extends").node == nil {
						at = found
					}
				}
			}
		}
	}
	return taken
}

// openExtended returns the documents of a file that lends services.
func (r *reader) openExtended(path string, from spot, in scope) []*source {
	_, known := r.documents[path]
	documents, counted := r.source(path, from), in.extended[path]
	in.extended[path], in.passes = true, 1
	for _, s := range documents {
		switch {
		case !known:
			s.extended = true
			r.open(s, in)
		case !counted:
			r.countCopy(from, s.top(), in)
		default:
			// compose-go copies the file's values, but not their text, for each use.
			r.countBytes(from, r.measure(s.top(), in.meter).Values)
		}
	}
	return documents
}

func (r *reader) openIncluded(include spot, in scope) {
	if r.err != nil {
		return
	}
	dir, env := in.dir, in.env
	files := include.scalars()
	if include.is(yaml.MappingNode) {
		files = include.get("path").scalars()
	}
	if len(files) == 0 {
		r.fail(include, "write `- other.yaml` or `- path: other.yaml`", "include names no file")
		return
	}
	own := filepath.Dir(r.pathAt(files[0], dir, env))
	if given := include.get("project_directory"); given.is(yaml.ScalarNode) {
		own = r.pathAt(given, dir, env)
	}
	added := map[string]string{}
	readEnv := func(path string, from spot) {
		maps.Copy(added, r.readEnvFile(path, from, env, added))
		// compose-go reads this file again, and only as UTF-8.
		if raw, _ := os.ReadFile(path); r.err == nil && bytes.IndexByte(raw, 0) >= 0 {
			r.fail(spot{file: r.name(path)}, "save it as UTF-8", "the variables of an included file cannot be UTF-16")
		}
	}
	for _, file := range include.get("env_file").scalars() {
		readEnv(r.pathAt(file, dir, env), file)
	}
	if path := filepath.Join(own, ".env"); include.get("env_file").node == nil && isFile(path) {
		readEnv(path, include)
	}
	maps.Copy(added, env)
	var paths []string
	for _, file := range files {
		paths = append(paths, r.pathAt(file, dir, env))
	}
	// Like compose-go, this reads the same files again only if they have other variables.
	reading := fmt.Sprintf("%q %q %q", paths, own, added)
	if !r.countBytes(include, int64(len(reading))) {
		return
	}
	if digest := schema.Sum([]byte(reading)); !r.included[digest] {
		r.included[digest] = true
		inner := newScope(own, added, in.passes)
		for i, path := range slices.Backward(paths) {
			r.openFile(path, files[i], &inner)
		}
	}
}

func isFile(path string) bool { info, err := os.Stat(path); return err == nil && !info.IsDir() }

// pathAt returns the local file that a scalar names.
func (r *reader) pathAt(at spot, dir string, env map[string]string) string {
	path, _ := r.vars.substitute(at.node.Value, template.Mapping(lookupIn(env)))
	r.checkFilled(at)
	if remote.MatchString(path) {
		r.fail(at, "copy the file into the project", "a Compose file cannot be fetched from elsewhere")
	}
	return absolute(dir, path)
}
