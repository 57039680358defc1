package project

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

const minimal = `version: 1
nodes: [n1, n2, n3]
client: {type: etcd, port: 2379}
profiles:
  default:
    faults: [proc.kill(n1)@1s..2s]
`

func load(t *testing.T, name, text string) (*Project, error) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	return Load(dir)
}

func meaning(t *testing.T, name, text string) string {
	p, err := load(t, name, text)
	require.NoError(t, err)
	m, err := p.Meaning()
	require.NoError(t, err)
	data, err := schema.Canonical(m)
	require.NoError(t, err)
	return string(data)
}

func TestTheMeaningLeavesOutDefaults(t *testing.T) {
	assert.Equal(t,
		`{"client":{"port":2379,"type":"etcd"},"nodes":["n1","n2","n3"],"profiles":{"default":{"faults":["proc.kill(n1)@1s..2s"]}},"version":1}`,
		meaning(t, "thesis.yaml", minimal))
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	want := meaning(t, "thesis.yaml", minimal)
	wide, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\ufeff"+minimal)))
	require.NoError(t, err)
	for _, text := range []string{
		"\ufeff" + minimal, strings.ReplaceAll(minimal, "\n", "\r\n"), string(wide), "---\n" + minimal + "---\n",
		minimal + "workload: {clients: 12, timeout: 0.5s, mix: {read: 1, write: 2, cas: 1}}\nrequire:\n",
		minimal + "oracles: [recovers, no-crash, {name: no-panic-log}, linearizable-kv]\n",
		strings.Replace(minimal, "  default:\n", "  default:\n    <<: {worlds: 3}\n", 1),
	} {
		assert.Equal(t, want, meaning(t, "thesis.yml", text), text)
	}
}

func TestEverySettingMovesTheMeaning(t *testing.T) {
	seen := map[string]string{meaning(t, "thesis.yaml", minimal): "nothing"}
	for _, more := range []string{
		"compose: other.yaml", "groups: {g: [n1]}", "workload: {keys: 2}", "workload: {rate: 0}", "workload: {mix: {read: 1, write: 2}}",
		"oracles: [linearizable-kv]", "timeouts: {window: 1s}", "require: {window_reads: 0}", "require: {recovery: 1s}",
		"    worlds: 1", "    duration: 5s", "    budget: 1h", "    env: {A: b}", "    env: {A: ''}", "    client: {reads: serializable}",
		"    workload: {keys: 2}", "    workload: {mix: {read: 1, write: 2}}", "    require: {window_writes: 0}", "  other: {faults: []}",
	} {
		m := meaning(t, "thesis.yaml", minimal+more)
		assert.Empty(t, seen[m], "%q means the same as", more)
		seen[m] = more
	}
	serializable := strings.Replace(minimal, "2379", "2379, reads: serializable", 1)
	assert.NotEqual(t, meaning(t, "thesis.yaml", serializable), meaning(t, "thesis.yaml", serializable+"    client: {reads: linearizable}"))
}

func TestTheLoadSpansTheFaults(t *testing.T) {
	p, err := load(t, "thesis.yaml", strings.Replace(minimal, "2s", "9s", 1))
	require.NoError(t, err)
	assert.Equal(t, 10*time.Second, p.Profiles["default"].Duration.D())
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	edit := func(old, replacement string) string { return strings.Replace(minimal, old, replacement, 1) }
	bomb := "a: &a [x,x,x,x,x,x,x,x,x,x]\n"
	for c := 'b'; c <= 'j'; c++ {
		bomb += string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+",", 10) + "]\n"
	}
	for text, says := range map[string]string{
		"":                                              ":1: version is missing",
		"[a]":                                           ":1: expected keys and values",
		bomb:                                            ":1: it has more than",
		edit("1", "2"):                                  ":1: this thesis reads version 1",
		edit("n3", "n1"):                                ":2: n1 is listed twice",
		edit("n3", "'n3:0'"):                            `:2: "n3:0" is not a node`,
		edit("etcd", "etdc"):                            `:3: unknown client type "etdc" (did you mean "etcd"?)`,
		edit("port", "prot"):                            `:3: unknown key "prot" (did you mean "port"?)`,
		edit(", port: 2379", ""):                        ":3: n1 has no port",
		edit("2379", "x"):                               ":3: expected a whole number",
		edit("2379", "1, reads: no"):                    ":3: client: reads is",
		edit("    faults", "\tfaults"):                  ":6: found character",
		edit("[proc.kill(n1)@1s..2s]", ""):              ":5: the profile default has no faults",
		edit("kill", "kil"):                             `did you mean "proc.kill"`,
		edit("n1)", "n1, force=yes)"):                   `:6: the fault "proc.kill(n1,force=yes)@1s..2s": proc.kill has no parameter "force"`,
		minimal + "    duration: 1s":                    ":6: the fault proc.kill(n1)@1s..2s: it ends after the load",
		minimal + "    duration: 4":                     `:7: the duration "4" has no unit`,
		minimal + "    worlds: 0":                       ":7: worlds is 0",
		minimal + "    faults: []":                      `:7: "faults" is given twice`,
		minimal + "workload: {clients: 3}":              ":7: clients is 3, and must be from 6",
		minimal + "workload: {mix: {read: 1}}":          ":7: the register workload cannot do without write",
		minimal + "require: {each_op: 0}":               ":7: each_op is 0",
		minimal + "timeouts: {boot: 0s}":                ":7: boot must be at least",
		minimal + "groups: {all: [n1]}":                 `:7: "all" cannot name a group`,
		minimal + "oracles: []":                         ":7: oracles must include linearizable-kv",
		minimal + "oracles: [linearizable-kv, no-crsh]": `did you mean "no-crash"`,
		minimal + "oracles: [{name: linearizable-kv, command: [./yes]}]": ":7: linearizable-kv is built in",
		minimal + "oracles: [linearizable-kv]\nrequire: {recovery: 1s}":  ":7: oracles must include recovers",
		minimal + "---\nversion: 1":                                      "a second YAML document",
	} {
		_, err := load(t, "thesis.yaml", text)
		require.ErrorContains(t, err, says, text)
		assert.Regexp(t, `^thesis.yaml:\d+: `, err.Error())
		assert.Equal(t, schema.ConfigInvalid, schema.ReasonOf(err, schema.InternalError).Code)
	}
}
