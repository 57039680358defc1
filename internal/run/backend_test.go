package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/project/compose"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// checkedHost is a launcher, and its agent, that passes every host check.
type checkedHost struct {
	backend.Launcher
	backend.Agent
	answer io.Reader
}

func (h checkedHost) Start(context.Context, wire.Spec) (backend.Agent, error) { return h, nil }
func (h checkedHost) Read(p []byte) (int, error)                              { return h.answer.Read(p) }

func (checkedHost) System() schema.System { return schema.System{Backend: "checked"} }
func (checkedHost) Kill()                 {}
func (checkedHost) Wait() error           { return nil }
func (checkedHost) Close() error          { return nil }

// shown is an error's message and hint.
func shown(err error) string {
	why := schema.ReasonOf(err, schema.HostError)
	return why.Message + " | " + why.Hint
}

func TestTheDefaultBackend(t *testing.T) {
	const (
		program = "image: db, x-thesis: {program: sh}"
		image   = "image: db"
	)
	noEngine := schema.EngineUnreachable.Reason("no engine")
	for name, c := range map[string]struct {
		services      []string
		first, second error
		want, others  string
	}{
		"programs":                  {services: []string{program}, second: noEngine, want: "first"},
		"a program that is lacking": {services: []string{"image: db, x-thesis: {program: absent}"}, want: "first"},
		"programs on an unfit host": {
			services: []string{program}, first: errors.New("unfit"), want: "second",
			others: "the first backend cannot be used: unfit",
		},
		"images": {services: []string{program, image}, want: "second"},
		"images with no engine": {
			services: []string{program, image}, second: noEngine, want: "first",
			others: "using the first backend, since no engine",
		},
		"a mistake in the engine's settings": {
			services: []string{image}, second: schema.ConfigInvalid.Reason("bad"), want: "second",
		},
		"a key that is not the first's by default": {services: []string{program + ", init: true"}, want: "second"},
		"that key with no engine": {
			services: []string{program + ", init: true"}, second: noEngine, want: "first", others: "no engine",
		},
		"a key that only the second has": {
			services: []string{program + ", mem_limit: 1g"}, second: noEngine, want: "second", others: "mem_limit",
		},
		"a program alone and an image alone": {
			services: []string{"x-thesis: {program: sh}", image}, want: "first", others: "neither an image",
		},
		"each lacks something": {
			services: []string{"x-thesis: {program: sh}, mem_limit: 1g"}, want: "first", others: "neither an image",
		},
	} {
		test := &Test{System: composed(t, c.services...)}
		opening := func(err error) func(context.Context, system.System, func(string)) (backend.Launcher, error) {
			return func(context.Context, system.System, func(string)) (backend.Launcher, error) {
				return checkedHost{answer: strings.NewReader("{}")}, err
			}
		}
		chosen, others := test.defaultBackend(t.Context(), []backend.Definition{
			{
				Name: "first", Provides: system.Programs | system.Images | system.Sandboxes,
				DefaultFor: system.Programs, Open: opening(c.first),
			},
			{Name: "second", Provides: system.Images | system.Sandboxes | system.Limits, Open: opening(c.second)},
		})
		assert.Equal(t, c.want, chosen.Name, name)
		if c.others == "" {
			assert.Empty(t, others, name)
		} else if assert.Len(t, others, 1, name) {
			assert.Contains(t, others[0].note(chosen.Name), c.others, name)
		}
	}
}

// composed reads a system whose services are a, b and so on.
func composed(t *testing.T, services ...string) system.System {
	dir, text := t.TempDir(), "services:\n"
	for i, svc := range services {
		text += fmt.Sprintf("  %c: {%s}\n", 'a'+i, svc)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "compose.yaml"), []byte(text), 0o644))
	sys, err := compose.Load(t.Context(), compose.Options{Dir: dir})
	require.NoError(t, err)
	return sys
}

func TestAnExecClientNeedsABackendThatRunsClients(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"compose.yaml": "services: {db: {x-thesis: {program: db}}}",
		"thesis.yaml": "version: 1\nnodes: [db]\nclient: {type: exec, port: 1, command: [sh]}\n" +
			"profiles: {default: {faults: []}}",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	test, err := Configure(t.Context(), Request{Dir: dir, Profile: "default", Elsewhere: true})
	require.NoError(t, err)
	assert.ErrorContains(t, test.System.Unmet(system.Programs), "thesis.yaml:3: ")
	assert.ErrorContains(t, test.System.Unmet(system.Programs), "this backend cannot run an exec client")
	assert.ErrorContains(t, test.System.Unmet(system.Images|system.ClientHosts), "neither an image nor a build")
	assert.NoError(t, test.System.Unmet(system.Programs|system.ClientHosts))
}
