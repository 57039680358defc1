package compose

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var reference = regexp.MustCompile(`\$\{?([A-Za-z_]\w*)`)

// Inherited names the variables, set or not, that the Compose files take from
// the environment of the process.
func Inherited(ctx context.Context, opts Options) ([]string, error) {
	r := newReader(opts)
	defer r.vars.listen()()
	if r.read(ctx); r.err != nil {
		return nil, r.err
	}
	r.choose()
	r.readEnvFiles()
	names := []string{"COMPOSE_FILE", "COMPOSE_PATH_SEPARATOR", "COMPOSE_PROFILES", "COMPOSE_PROJECT_NAME"}
	texts := slices.Collect(maps.Keys(r.vars.results))
	files := []string{filepath.Join(r.Dir, ".env"), filepath.Join(r.base, ".env")}
	for _, name := range r.active {
		service := r.project.Services[name]
		for _, file := range service.EnvFiles {
			files = append(files, file.Path)
		}
		// A name that is given no value is passed through.
		for name, value := range service.Environment {
			if own, set := os.LookupEnv(name); value == nil || set && *value == own {
				names = append(names, name)
			}
		}
	}
	for _, file := range files {
		text, _ := readText(file) // One that is needed and cannot be read is in r.err.
		texts = append(texts, string(text))
	}
	for _, text := range texts {
		for _, match := range reference.FindAllStringSubmatch(strings.ReplaceAll(text, "$$", ""), -1) {
			names = append(names, match[1])
		}
	}
	for _, secret := range r.project.Secrets {
		names = append(names, secret.Environment)
	}
	for _, config := range r.project.Configs {
		names = append(names, config.Environment)
	}
	names = slices.DeleteFunc(names, func(name string) bool { _, own := opts.Env[name]; return own || name == "" || name == "PWD" })
	return slices.Compact(slices.Sorted(slices.Values(names))), r.err
}
