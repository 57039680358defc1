package run

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/backend"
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

func TestTheDefaultBackend(t *testing.T) {
	type needs = []system.Features
	for name, c := range map[string]struct {
		program    string
		needs      needs
		unfit      error
		want, note string
	}{
		"the first that can":        {program: "db", want: "first"},
		"a service has no program":  {want: "second"},
		"nor an image":              {needs: needs{system.Programs}, want: "second"},
		"a need is unmet":           {program: "db", needs: needs{system.Limits}, want: "second", note: "unmet"},
		"the host is unfit":         {program: "db", unfit: errors.New("unfit"), want: "second", note: "unfit"},
		"no other would do":         {program: "db", needs: needs{system.Programs}, unfit: io.EOF, want: "first"},
		"each lacks something else": {program: "db", needs: needs{system.Limits, system.Programs}, want: "first"},
	} {
		sys := system.System{Services: []system.Service{{Program: c.program}}}
		for _, anyOf := range c.needs {
			sys.Needs = append(sys.Needs, system.Need{AnyOf: anyOf, Refusal: schema.ConfigInvalid.Reason("unmet")})
		}
		open := func(context.Context, system.System, func(string)) (backend.Launcher, error) {
			return checkedHost{answer: strings.NewReader("{}")}, c.unfit
		}
		chosen, notes := defaultBackend(t.Context(), []backend.Definition{
			{Name: "first", Provides: system.Programs, Open: open},
			{Name: "second", Provides: system.Images | system.Limits},
		}, sys)
		assert.Equal(t, c.want, chosen.Name, name)
		if c.note == "" {
			assert.Empty(t, notes, name)
		} else {
			assert.Contains(t, strings.Join(notes, "\n"), "the first backend cannot be used: "+c.note, name)
		}
	}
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
