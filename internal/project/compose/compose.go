// Package compose reads Compose files and says what they mean inside a world.
//
// compose-go parses, merges and interpolates. This package adds what a world
// needs on top: a file and a line for every mistake, addresses, storage that
// never writes to the host, and a refusal for each key that it cannot honour.
package compose

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/project/yamlsize"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// Options say which files to read, and how.
type Options struct {
	// Dir is the project folder, as an absolute path.
	Dir string
	// Files are relative to Dir, and each overrides those before it. With none,
	// Load uses what Find returns.
	Files []string
	// Env holds variables that win over the process's environment and .env.
	Env map[string]string
	// NeedsEnv refuses files in which a variable of Env switches nothing.
	NeedsEnv bool
	// Profiles are the Compose profiles to enable. With none, COMPOSE_PROFILES names them.
	Profiles []string
	// LeaveOut names services that do not run, and that nothing then waits for.
	LeaveOut []string
}

// Load returns the system that the Compose files describe. Every error is a
// schema.ConfigInvalid, and shows no variable's value.
func Load(ctx context.Context, opts Options) (system.System, error) {
	sys, err := newReader(opts).system(ctx)
	if err != nil || !opts.NeedsEnv {
		return sys, err
	}
	return checkSwitches(ctx, opts, sys)
}

func (r *reader) system(ctx context.Context) (system.System, error) {
	defer r.vars.listen()()
	if r.read(ctx); r.err != nil {
		return system.System{}, r.err
	}
	r.choose()
	r.checkVariables()
	r.readEnvFiles()
	r.checkKeys()
	r.checkDependencies()
	for _, name := range r.active {
		r.addReplicas(r.project.Services[name])
	}
	r.checkNames()
	r.traceImages()
	if r.err != nil {
		return system.System{}, r.err
	}
	r.confine()
	r.assignAddresses()
	r.assignStorage()
	if r.err != nil {
		return system.System{}, r.err
	}
	for _, in := range r.instances {
		r.sys.Services = append(r.sys.Services, in.Service)
	}
	return r.sys, nil
}

// reader holds one reading of the files. It keeps the first mistake and goes
// on, so a step must bear what an earlier one refused.
type reader struct {
	Options
	// base is the first file's folder, where Compose resolves relative paths.
	base    string
	vars    *variables
	sources []*source
	// documents holds the sources by their file's path, and included each include that has been followed.
	documents map[string][]*source
	included  map[schema.Digest]bool
	// size is that of all that has been read, as it expands.
	size yamlsize.Size
	// written holds, by name, what the documents that have been opened give to each service.
	written               map[string]settings
	mountTally, nameTally tally
	// model is project as plain maps, which shows what keys were given.
	model   map[string]any
	project *types.Project
	// active lists the Compose services that run, sorted.
	active    []string
	instances []*instance
	sys       system.System
	// noted holds each note's text, and the service that it is confined to.
	noted      map[[2]string]bool
	notedBlank map[string]bool
	err        error
}

// instance is one replica of a Compose service.
type instance struct {
	system.Service
	config types.ServiceConfig
	own    extension
	// number counts the replicas from 1.
	number int
}

func newReader(opts Options) *reader {
	return &reader{
		Options: opts, vars: newVariables(opts.Dir, opts.Env), sys: system.System{Dir: opts.Dir},
		documents: map[string][]*source{}, included: map[schema.Digest]bool{}, written: map[string]settings{},
		noted: map[[2]string]bool{}, notedBlank: map[string]bool{},
		mountTally: tally{what: "mounts"}, nameTally: tally{what: "networks, aliases, links and extra hosts"},
	}
}

// read makes one project of the files.
func (r *reader) read(ctx context.Context) {
	r.readDotEnv(r.Dir)
	files := r.files()
	if r.err != nil {
		return
	}
	if r.base = filepath.Dir(files[0]); r.base != r.Dir {
		r.readDotEnv(r.base)
	}
	r.checkProjectName(spot{}, r.vars.values["COMPOSE_PROJECT_NAME"])
	top := newScope(r.base, r.vars.values, 0)
	for _, file := range slices.Backward(files) {
		r.openFile(file, spot{}, &top)
	}
	if r.countHooks(); r.err == nil {
		r.merge(ctx, files)
	}
}

// fail records a mistake, unless one is known already.
func (r *reader) fail(at spot, hint, format string, args ...any) {
	if r.err == nil {
		r.err = at.reason(hint, format, args...)
	}
}

// need records that a backend must provide one of some features, and how one that does not refuses the system.
func (r *reader) need(anyOf system.Features, at spot, hint, format string, args ...any) {
	r.sys.Needs = append(r.sys.Needs, system.Need{AnyOf: anyOf, Refusal: at.reason(hint, format, args...)})
}

// failIf records a mistake that matters only where a Compose service is run in one way.
func (r *reader) failIf(way system.Way, service string, at spot, hint, format string, args ...any) {
	need := system.Need{If: system.Running{way: {service}}, Refusal: at.reason(hint, format, args...)}
	r.sys.Needs = append(r.sys.Needs, need)
}

// failImage records a mistake in a service's image or build.
func (r *reader) failImage(service string, at spot, hint, format string, args ...any) {
	r.failIf(system.FromImage, service, at, hint, format, args...)
}

// removeHint says how to be rid of a key without touching the user's own file.
func removeHint(key string) string {
	return "remove it, or set `" + key + ": !reset null` in an override file listed under compose in thesis.yaml"
}

func sortedKeys[M ~map[string]V, V any](m M) []string { return slices.Sorted(maps.Keys(m)) }
