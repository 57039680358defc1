package run

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/project"
)

func TestAClientsVariablesAreBoundedInAllTheirUses(t *testing.T) {
	t.Setenv("LARGE", strings.Repeat("x", 1<<14))
	read := func(uses int) error {
		dir := t.TempDir()
		text := "version: 1\nnodes: [a]\nprofiles: {default: {faults: []}}\n" +
			"client: {type: exec, port: 1, command: [c], options: {a: [" + strings.Repeat("{env: LARGE},", uses) + "]}}"
		require.NoError(t, os.WriteFile(filepath.Join(dir, "thesis.yaml"), []byte(text), 0o644))
		p, err := project.Load(dir)
		require.NoError(t, err)
		return (&Test{Project: p, Profile: p.Profiles["default"]}).readSecrets()
	}
	require.NoError(t, read(2048))
	require.EqualError(t, read(2049),
		"thesis.yaml:4: with the client's variables, the text expands to more than 32 MiB")
}
