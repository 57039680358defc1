package compose

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestAVariableThatSwitchesNothingIsRefused(t *testing.T) {
	t.Setenv("MODE", "fast")
	const overridden = "\n-- compose.override.yaml --\nservices: {a: {command: [safe]}}"
	for rest, read := range map[string]bool{
		"command: [$MODE]":                                          true,
		`command: ["${MODE:+--hurry}"]`:                             true,
		"environment: [MODE]":                                       true,
		"env_file: a.env\n-- a.env --\nA=${MODE}":                   true,
		"env_file: a.env\n-- a.env --\nMODE":                        true,
		"env_file: [{path: a.env, format: raw}]\n-- a.env --\nMODE": true,
		"build: {context: ., dockerfile_inline: x, args: [MODE]}":   true,
		"secrets: [s]\nsecrets: {s: {environment: MODE}}":           true,
		`command: ["${NEW_MODE:-safe}"]`:                            false,
		"command: [go] # It once had ${MODE}.":                      false,
		"labels: [$MODE]":                                           false,
		"command: [$$MODE]":                                         false,
		"environment: {MODE: safe}":                                 false,
		"env_file: a.env\n-- a.env --\nMODE=safe":                   false,
		"command: [go]\n-- .env --\nMODE=safe":                      false,
		"command: [$MODE]" + overridden:                             false,
		"\n  b: {image: x, command: [$MODE], profiles: [off]}":      false,
	} {
		_, err := Load(t.Context(), Options{
			Dir: project(t, "services:\n  a:\n    image: x\n    "+rest+"\n"), NeedsEnv: true,
			Env: map[string]string{"MODE": "fast", "COMPOSE_PROFILES": "", "COMPOSE_PROJECT_NAME": "x"},
		})
		if read {
			assert.NoError(t, err, rest)
		} else {
			assert.ErrorContains(t, err, "the variable MODE, which no Compose file reads", rest)
		}
	}
}

func TestAChoiceOfFilesOrServicesThatSwitchesNothingIsRefused(t *testing.T) {
	dir := project(t, "services: {a: {image: x}, b: {image: x, profiles: [more]}}\n-- other.yaml --\nservices: {a: {image: y}}")
	try := func(name, value string, files ...string) error {
		_, err := Load(t.Context(), Options{Dir: dir, Files: files, Env: map[string]string{name: value}, NeedsEnv: true})
		return err
	}
	assert.NoError(t, try("COMPOSE_FILE", "other.yaml"))
	assert.ErrorContains(t, try("COMPOSE_FILE", "other.yaml", "compose.yaml"), "the variable COMPOSE_FILE")
	assert.NoError(t, try("COMPOSE_PROFILES", "more"))
	assert.ErrorContains(t, try("COMPOSE_PROFILES", "less"), "the variable COMPOSE_PROFILES")
}

func TestABackendOnWhichAVariableSwitchesNothingIsNotUsed(t *testing.T) {
	for service, blind := range map[string]system.Features{
		`image: "db:$V", x-thesis: {program: db}, command: [$W]`:                              onEmbedded,
		`build: {dockerfile_inline: x, args: [V]}, x-thesis: {program: db}, command: [$W]`:    onEmbedded,
		`image: db, entrypoint: [/db-$V, $W], x-thesis: {program: db}`:                        onEmbedded,
		`image: db, x-thesis: {program: db-$V}, command: [$W]`:                                onDocker,
		`image: "db:$V", x-thesis: {program: db-$V}, command: [$W]`:                           0,
		`image: "db:$V", x-thesis: {program: db-$W}, labels: [one variable for each backend]`: 0,
	} {
		sys, err := Load(t.Context(), Options{
			Dir: project(t, "services: {a: {"+service+"}}"), Env: map[string]string{"V": "2", "W": "3"}, NeedsEnv: true,
		})
		require.NoError(t, err, service)
		for name, backend := range map[string]system.Features{"as a program": onEmbedded, "from its image": onDocker} {
			if backend == blind {
				assert.ErrorContains(t, sys.Unmet(backend), "V, which changes nothing while a runs "+name, service)
			} else {
				assert.NoError(t, sys.Unmet(backend), service)
			}
		}
	}
}

func TestManyVariablesAreTriedTogether(t *testing.T) {
	try := func(rest string, more map[string]string) error {
		for i := range 200 {
			more[fmt.Sprint("V", i+1)] = "a"
		}
		// Forty readings of this are past the limit on text.
		text := "x-a: " + each(1000, "$LONG") + "\n" + one + rest + "\n-- .env --\nLONG=" + each(1000, "x")
		_, err := Load(t.Context(), Options{Dir: project(t, text), Env: more, NeedsEnv: true})
		return err
	}
	uses := each(200, "'V%[1]d=$V%[1]d',")
	assert.NoError(t, try("    scale: $N\n    environment: ["+uses+"]", map[string]string{"N": "2"}))
	assert.ErrorContains(t, try("    labels: [$W]\n    environment: ["+uses+"]", map[string]string{"W": "w"}),
		"the variable W, which no")
	assert.ErrorContains(t, try("    command: ["+each(200, "'${V%[1]d:+x}',")+"]", map[string]string{}),
		"too many variables to try")
}

func TestAVariableThatShowsOnlyOnceAnotherChangesIsRefused(t *testing.T) {
	for rest, env := range map[string]map[string]string{
		"environment: ['$K=$W', k=1]": {"K": "k", "W": "w"},
		"command: ['x$K${K:+$W}']":    {"K": "", "W": ""},
	} {
		_, err := Load(t.Context(), Options{Dir: project(t, one+"    "+rest), Env: env, NeedsEnv: true})
		assert.ErrorContains(t, err, "the variable W, which no", rest)
	}
}
