package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

func TestAnOracleOfTheProjectReadsTheClientsLogAndMustCheckEnough(t *testing.T) {
	t.Parallel()
	p := harness.WithShellClient(t, `printf 'panic: the client is upset\nfatal error: very\n' >&2`, "")
	p.Write("mine", `#!/bin/sh
n=$(grep -c "$1" "$(sed 's/.*"service":"thesis-client","path":"\([^"]*\)".*/\1/')")
echo "{\"status\":\"ok\",\"checked\":$n,\"message\":\"Looked for $1.\"}"
`)
	p.Edit("thesis.yaml", "profiles:", `oracles:
  - linearizable-kv
  - {name: no-panic-log, options: {patterns: [upset]}}
  - {name: sees, command: [./mine, upset], min_checked: 20}
  - {name: blind, command: [./mine, absent]}
  - {name: bound, command: [./mine, absent], min_checked: 1}
profiles:`)
	p.Lock()
	v := p.Run(2)
	require.Equal(t, []schema.Code{schema.OracleCheckedTooLittle}, harness.Codes(v))
	w := v.Worlds[0]
	assert.Contains(t, w.Reasons[0].Message, "the oracle bound")
	said := oracle.Note{Kind: "message", Text: "Looked for upset."}
	assert.Contains(t, w.Notes, schema.Note{Note: said, Oracle: "sees"})
	var warned []string
	for _, note := range w.Notes {
		if note.Warning && note.Oracle != "" {
			warned = append(warned, note.Oracle)
		}
	}
	assert.Equal(t, []string{"blind"}, warned)
}
