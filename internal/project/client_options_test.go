package project

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAProfileAddsToAnExecClientsOptions(t *testing.T) {
	require.Contains(t, meaning(t, "thesis.yaml", `version: 1
nodes: [n1]
client: {type: exec, port: 1, command: [c], options: {a: 1, b: 2}}
profiles: {default: {faults: [], client: {options: {b: 3}}}}
`), `"options":{"options":{"b":3}}`)
}
