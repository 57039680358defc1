package compose

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/internal/text/suggest"
)

const specHint = "compare it with the Compose specification"

// errShape stands for a panic of compose-go, which asserts some types before it validates them.
var errShape = errors.New("it has the wrong shape")

// merge has compose-go make one project of the files.
func (r *reader) merge(ctx context.Context, paths []string) {
	files := types.ToConfigFiles(paths)
	for i := range files {
		var err error
		if files[i].Content, err = readText(paths[i]); err != nil {
			r.fail(spot{}, "correct the path", "cannot read the Compose file %s: %v", r.name(paths[i]), err)
			return
		}
	}
	var err error
	if r.model, r.project, err = r.run(ctx, files); err == nil {
		return
	}
	for _, s := range r.sources {
		r.checkExtends(s)
	}
	for _, s := range r.sources {
		r.blame(ctx, s.top(), nil, 0, func(v any) any { return v }, nil)
	}
	// What is left shows only when files meet.
	at := r.sources[0].top()
	if strings.Contains(err.Error(), "include cycle") {
		r.fail(at.get("include"), "remove one of the includes", "the included files include each other")
	}
	if m := servicePath.FindStringSubmatch(err.Error()); m != nil {
		at = r.service(m[1], m[2])
	}
	r.fail(at, specHint, "%s", r.vars.hide(tidy(err)))
}

func (r *reader) run(ctx context.Context, files []types.ConfigFile) (model map[string]any, project *types.Project, err error) {
	defer func() {
		if recover() != nil {
			err = errShape
		}
	}()
	details := types.ConfigDetails{WorkingDir: r.base, ConfigFiles: files, Environment: maps.Clone(r.vars.values)}
	configure := func(o *loader.Options) {
		name, explicit := r.vars.values["COMPOSE_PROJECT_NAME"], true
		if name == "" {
			name, explicit = filepath.Base(r.base), false
		}
		if name = loader.NormalizeProjectName(name); name == "" {
			name = "default"
		}
		o.SetProjectName(name, explicit)
		o.Interpolate.Substitute = r.vars.substitute
		keepRanges(o)
		o.Profiles = []string{"*"}
		o.SkipConsistencyCheck, o.SkipResolveEnvironment, o.SkipResolveLabels = true, true, true
		// A fragment stands alone.
		o.SkipExtends, o.SkipInclude = files[0].Config != nil, files[0].Config != nil
	}
	if model, err = loader.LoadModelWithContext(ctx, details, configure); err != nil {
		return nil, nil, err
	}
	opts := loader.ToOptions(&details, []func(*loader.Options){configure})
	opts.SetProjectName(fmt.Sprint(model["name"]), true)
	project, err = loader.ModelToProject(model, opts, details)
	return model, project, err
}

var (
	servicePath = regexp.MustCompile(`services[.\[]([\w-]+)\]?\.(\w+)`)
	noise       = regexp.MustCompile(`^(validating [^:]*: |decoding failed due to the following error\(s\): )|'?services[.\[]\S+ |error while interpolating `)
	plainWords  = strings.NewReplacer("array", "list", "map[string]interface {}", "mapping", "[]interface {}", "list", "time: ", "")
	indexes     = regexp.MustCompile(`\d+`)
)

func tidy(err error) string {
	return plainWords.Replace(noise.ReplaceAllString(strings.Join(strings.Fields(err.Error()), " "), ""))
}

// blame finds the smallest part under at that compose-go rejects by itself, since
// its errors have no position. wrap makes a whole document of a value at path.
func (r *reader) blame(ctx context.Context, at spot, path []string, depth int, wrap func(any) any, rejection error) {
	// The specification has nothing deeper, and each level costs a reading of all below it.
	const deepest = 9
	for _, e := range at.entries() {
		if r.err != nil {
			return
		}
		if depth == deepest {
			break
		}
		if e.node.Tag == "!reset" || len(path) == 0 && strings.HasPrefix(e.key, "x-") {
			continue
		}
		inner, innerPath := func(v any) any { return wrap([]any{v}) }, path
		if at.is(yaml.MappingNode) {
			inner = func(v any) any { return wrap(map[string]any{e.key: v}) }
			innerPath = append(path[:len(path):len(path)], e.key)
		}
		var value any
		if e.node.Decode(&value) != nil {
			continue
		}
		document, _ := inner(value).(map[string]any)
		_, _, err := r.run(ctx, []types.ConfigFile{{Filename: at.file, Content: []byte{}, Config: document}})
		// Deeper down, a part may fail only for want of its siblings.
		independent := len(path) < 2 || len(path) == 2 && path[0] == "services"
		if err == nil || err.Error() == "empty compose file" ||
			!independent && indexes.ReplaceAllString(tidy(err), "") != indexes.ReplaceAllString(tidy(rejection), "") {
			continue
		}
		r.blame(ctx, e.spot, innerPath, depth+1, inner, err)
	}
	if rejection == nil {
		return
	}
	r.checkFilled(at)
	for _, s := range at.scalars() {
		// compose-go's message may quote any part of a value.
		if strings.Contains(s.node.Value, "$") {
			r.fail(at, "check the values of its variables", "%s: %q is not valid once filled in", strings.Join(path, "."), s.node.Value)
		}
	}
	r.fail(at, specHint, "%s: %s", strings.Join(path, "."), strings.TrimPrefix(tidy(rejection), strings.Join(path, ".")+" "))
}

// checkExtends explains an `extends` that leads nowhere, or back to itself.
func (r *reader) checkExtends(s *source) {
	for _, svc := range s.top().get("services").entries() {
		at := svc.get("extends")
		parent, sameFile := at, at.get("file").node == nil
		if at.is(yaml.MappingNode) {
			parent = at.get("service")
		}
		if !parent.is(yaml.ScalarNode) {
			continue
		}
		var known []string
		found := false
		for _, other := range r.sources {
			if sameFile && other.name != s.name && other.extended || !sameFile && other.name == s.name {
				continue
			}
			for _, e := range other.top().get("services").entries() {
				known = append(known, e.key)
				found = found || e.key == r.vars.filled(parent.node.Value)
			}
		}
		if !found {
			r.fail(parent, "name a service of that file", "service %s extends the unknown service %q%s",
				svc.key, parent.node.Value, suggest.For(parent.node.Value, known))
		}
		for _, ancestor := range r.definitions("services", parent.node.Value) {
			if sameFile && ancestor == svc.spot {
				r.fail(at, "remove one of the extends", "service %s extends itself", svc.key)
			}
		}
	}
}
