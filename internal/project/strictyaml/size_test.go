package strictyaml

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestYAMLIsReadUpToItsLimits(t *testing.T) {
	lists := func(n int, inner string) string { return strings.Repeat("[", n) + inner + strings.Repeat("]", n) }
	_, err := Parse([]byte("<<: {<<: {a: "+lists(999, "x")+"}}"), "f.yaml")
	require.NoError(t, err, "a merge key is no level")
	const deep = "the YAML is nested more than 1000 levels deep"
	long := strings.Repeat("x", 1<<16)
	for _, c := range [][2]string{
		{"#\na: " + lists(1000, "x"), deep},
		{"#\na: " + lists(20000, "x"), deep},
		{"a: &a " + lists(600, "x") + "\nb: " + lists(600, "*a"), deep},
		{"a: {b: 1, b: 2,\n b: 3}", `the key "b" is given three times`},
		{"a: &a " + long + "\nb: " + lists(1, strings.Repeat("*a,", 600)), "the text expands to more than 32 MiB"},
	} {
		_, err := Parse([]byte(c[0]), "f.yaml")
		require.EqualError(t, err, "f.yaml:2: "+c[1])
	}
}
