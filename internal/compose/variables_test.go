package compose

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAVariableThatSwitchesNothingIsRefused(t *testing.T) {
	for rest, read := range map[string]bool{
		"    command: [$MODE]\n":                                          true,
		"    environment: [MODE]\n":                                       true,
		"    env_file: a.env\n-- a.env --\nA=${MODE}\n":                   true,
		"    env_file: a.env\n-- a.env --\nMODE\n":                        true,
		"    env_file: [{path: a.env, format: raw}]\n-- a.env --\nMODE\n": true,
		"    command: [\"${NEW_MODE:-safe}\"]\n":                          false,
		"    # It once had ${MODE}.\n    command: [go]\n":                 false,
	} {
		_, err := Load(t.Context(), Options{
			Dir: project(t, "services:\n  a:\n    image: x\n"+rest), Env: map[string]string{"MODE": "fast", "COMPOSE_PROFILES": "x"}, NeedsEnv: true,
		})
		if read {
			assert.NoError(t, err, rest)
		} else {
			assert.ErrorContains(t, err, "the variable MODE, which no Compose file reads", rest)
		}
	}
}
