package compose

import (
	"fmt"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/template"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/thesis/thesis/pkg/schema"
)

// each repeats a format, in which %[1]d counts from 1 and %[2]d from 0.
func each(n int, format string) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format+"%.0[3]s", i+1, i, "")
	}
	return b.String()
}

func nested(n int, open, inner, end string) string {
	return strings.Repeat(open, n) + inner + strings.Repeat(end, n)
}

// doubling sets each An to 2ⁿ KiB, on line n+1.
func doubling(n int) string {
	return "A0=" + strings.Repeat("x", 1024) + "\n" + each(n, "A%[1]d=${A%[2]d}$A%[2]d\n")
}

func TestWhatExpandsPastALimitIsRefusedWhereItDoes(t *testing.T) {
	const line4, line5, somewhere = "compose.yaml:4", "compose.yaml:5", `compose.yaml:\d+`
	const (
		deep      = "the YAML is nested more than 1000 levels deep"
		many      = "the YAML expands to more than 1000000 values"
		large     = "the text expands to more than 32 MiB"
		variables = "variables are nested more than 1000 levels deep"
	)
	flow, defaults := "x-a: "+nested(1001, "[", "", "]")+"\n", nested(1001, "${A:-", "x", "}")
	mebibyte, wide := "-- .env --\n"+doubling(10), "{"+each(2000, "k%[1]d: a,")+"}"
	long := strings.Repeat("x", 1<<16)
	ladder := one + "include: [0.yaml]\n-- 40.yaml --\nservices: {}\n" +
		each(40, "-- %[2]d.yaml --\n"+
			"include: [{path: %[1]d.yaml, env_file: a%[1]d}, {path: %[1]d.yaml, env_file: b%[1]d}]\n"+
			"x-a: "+nested(100, "[", "", "]")+"\n-- a%[1]d --\nV%[1]d=a\n-- b%[1]d --\nV%[1]d=b\n")
	for _, c := range [][4]string{
		{"flow", one + flow, line4, deep},
		{"block", one + "x-a:\n" + strings.Repeat("- ", 1001) + "x\n", line5, deep},
		{"for the parser", one + "x-a: " + nested(20000, "[", "", "]"), line4, deep},
		{"deep by aliases", one + "x-a: &a " + nested(600, "[", "", "]") + "\nx-b: " + nested(600, "[", "*a", "]"),
			line5, deep},
		{"in an override", one + "-- compose.override.yaml --\n" + flow, "compose.override.yaml:1", deep},
		{"in an include", one + "include: [i.yaml]\n-- i.yaml --\n" + flow, "i.yaml:1", deep},
		{"in a parent", one + "    extends: {file: p.yaml, service: a}\n-- p.yaml --\n" + one + flow, "p.yaml:4", deep},
		{"a ring", one + "x-a: &a [*a]\n", line4, `the anchor "a" contains itself`},
		{"deep and wide", one + "x-a: " + nested(500, "[", strings.Repeat("a,", 2000), "]"), line4, many},
		{"aliases", one + "x-0: &0 a\n" + each(60, "x-%[1]d: &%[1]d [*%[2]d, *%[2]d]\n"), somewhere, many},
		{"merges", one + "x-0: &0 {}\n" + each(60, "x-%[1]d: &%[1]d {<<: [*%[2]d, *%[2]d]}\n"), somewhere, many},
		{"documents", one + strings.Repeat("---\n{}\n", 2000), somewhere, many},
		{"extends", one + "    labels: " + wide + "\n" + each(900, "  s%[1]d: {extends: a}\n"), somewhere, many},
		{"includes", ladder, `\d+.yaml:1`, many},
		{"keys", one + "x-a: {" + each(10001, "k%[1]d,") + "}", line4, "more than 10000 keys"},
		{"one key", one + "x-a: {" + strings.Repeat("a,", 9000) + "}", line4, "given three times"},
		{"a long key", one + "x-a: {? " + long + ": [" + each(600, "a,") + "]}", line4, large},
		{"a long alias", one + "x-a: &a " + long + "\nx-b: [" + each(600, "*a,") + "]", line5, large},
		{".env", one + "-- .env --\n" + doubling(60), ".env:16", large},
		{"env_file", one + "    env_file: e\n-- e --\n" + doubling(60), "e:16", large},
		{"included .env", one + "include: [i/c.yaml]\n-- i/c.yaml --\n{}\n-- i/.env --\n" + doubling(60),
			"i/.env:16", large},
		{"defaults", one + "x-a: " + defaults, line4, variables},
		{"defaults in env", one + "-- .env --\nA='\n'\nB=\"" + defaults + "\"", ".env:3", variables},
		{"defaults in a row", one + "x-a: " + strings.Repeat("${A:-${B}}", 20000), line4, "split the line"},
		{"defaults in a row in env", one + "-- .env --\nB=" + strings.Repeat("${A:-x}", 20000), ".env:1",
			"split the line"},
		{"many uses", one + "x-a: " + strings.Repeat("$A10", 40) + "\n" + mebibyte, line4, large},
		{"copied uses", one + "x-a: " + strings.Repeat("${A10:-}", 8) + "\n" + mebibyte, line4, large},
		{"passed through", one + each(40, "  s%[1]d: {environment: [A10]}\n") + mebibyte, somewhere, large},
		{"a raw env_file", "services:\n" + each(40, "  s%[1]d: {image: x, env_file: [{path: e, format: raw}]}\n") +
			"-- e --\nA10\n" + mebibyte, "e:1", large},
		{"replicas", one + "    environment: [A10]\n    scale: 40\n" + mebibyte, line5, large},
		{"a command", one + "    command: $A10\n" + mebibyte, line4, large},
		{"ranges of ports", one + "    ports: [" + each(60, "%[1]d-65535,") + "]", line4, large},
		{"ranges in parents", one + "    ports: [$P]\n" + each(60, "  s%[1]d: {extends: a}\n") +
			"-- .env --\nP=1-65535", somewhere, large},
		{"ranges in replicas", one + "    ports: [1-65535]\n    scale: 200\n", line5, large},
		{"an included parent", "include: [i.yaml]\nservices:\n" + each(900, "  s%[1]d: {extends: a}\n") +
			"-- i.yaml --\n" + one + "    labels: " + wide, somewhere, many},
		{"hooks", one + "    pre_start: [" + each(200, "{command: [x%[1]d]},") + "]\n" +
			"-- compose.override.yaml --\n" + one + "    labels: " + wide, line4, many},
		{"a config's uses", one + "    configs: [" + each(40, "{source: c, target: /%[1]d},") + "]\n" +
			"configs: {c: {content: $A10}}\n" + mebibyte, line4, large},
		{"seccomp profiles", one + "    security_opt: [" + each(40, "seccomp=%[1]d/../p,") + "]\n" +
			"-- p --\n" + strings.Repeat(long, 16), line4, large},
		{"links to replicas", one + "    links: ['b:" + long + "']\n    scale: 30\n  b: {image: x, scale: 30}\n",
			line4, large},
		{"hosts of replicas", one + "    extra_hosts: ['${A10}=10.0.0.1']\n    scale: 40\n" + mebibyte, line5, large},
		{"mounts", one + "    volumes: [" + each(1001, "/%[1]d,") + "]", somewhere, "more than 1000 mounts"},
		{"mounts of replicas", one + "    volumes: [" + each(51, "/%[1]d,") + "]\n    scale: 200", somewhere,
			"more than 10000 mounts"},
		{"inherited mounts", one + "    volumes: [" + each(100, "/%[1]d,") + "]\n" +
			"  b: {image: x, volumes_from: [a], scale: 150}", line5, "more than 10000 mounts"},
		{"binds in binds", one + "    volumes: [" + each(40, "'./d:/%[1]d:ro', './d/%[1]d:/f%[1]d',") + "]\n" +
			each(40, "-- d/%[1]d --\n"), line4, "more than 1000 mounts"},
		{"aliases of replicas", one + "    networks: {default: {aliases: [" + each(60, "n%[1]d,") + "]}}\n" +
			"    scale: 200", somewhere, "more than 10000 networks, aliases"},
		{"the name", one + "name: $A0\n" + mebibyte, line4, "longer than 255 bytes"},
	} {
		t.Run(c[0], func(t *testing.T) {
			_, err := Load(t.Context(), Options{Dir: project(t, c[1])})
			require.ErrorContains(t, err, c[3])
			require.Regexp(t, "^"+c[2]+": ", err.Error())
			require.Equal(t, schema.ConfigInvalid, schema.ReasonOf(err, schema.InternalError).Code)
		})
	}
}

func TestWhatIsWithinTheLimitsIsRead(t *testing.T) {
	// Each file includes the next twice, and is read once.
	diamonds := each(30, "-- %[2]d.yaml --\ninclude: [%[1]d.yaml, %[1]d.yaml]\n") + "-- 30.yaml --\nservices: {}\n"
	load(t, one+"include: [0.yaml]\n"+diamonds)
	sys := load(t, one+"    environment: {A: $A10, B: '"+nested(1000, "${NOT_SET:-", "x", "}")+"'}\n"+
		"x-a: "+nested(200, "[", "", "]")+"\n"+
		"-- .env --\n"+doubling(10)+"LITERAL='"+strings.Repeat("${A:-", 2000)+"'\n")
	require.Equal(t, []string{"A=" + strings.Repeat("x", 1<<20), "B=x"}, sys.Services[0].Env)
}

func TestAFileOfVariablesMeansWhatItDoesWhenReadWhole(t *testing.T) {
	dir := t.TempDir()
	piece := rapid.SampledFrom([]string{
		"A=", "B = ", "export A=", "B: ", "A", "\n", "\n", `"`, "'", `\`, " ", "#", " #", "x", "${A:-y}", "$$", "=",
	})
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOf(piece).Draw(rt, "pieces"), "")
		writeFile(t, dir, "e", []byte(text))
		r := newReader(Options{Dir: dir})
		got := r.readEnvFile(absolute(dir, "e"), spot{})
		want, err := dotenv.UnmarshalWithLookup(text+"\n", nil)
		if require.Equal(rt, err != nil, r.err != nil); err == nil {
			require.Equal(rt, want, got)
		}
	})
}

func TestAnIPRangeWiderThanItsSubnetIsNotSearched(t *testing.T) {
	sys := load(t, one+"networks: {default: {ipam: {config: [{subnet: 192.168.7.0/24, ip_range: 192.168.7.0/0}]}}}")
	require.Equal(t, "192.168.7.2/24", sys.Services[0].Addresses[0].Prefix.String())
}

func TestALongLineOfPlainDefaultsIsRead(t *testing.T) {
	sys := load(t, one+"    environment: {A: '"+strings.Repeat("{${NOT_SET:-x}},", 5000)+"'}")
	require.Equal(t, []string{"A=" + strings.Repeat("{x},", 5000)}, sys.Services[0].Env)
}

func TestATextMeansWhatItDoesWhenFilledInWhole(t *testing.T) {
	lookup := lookupIn(map[string]string{"A": "a", "E": ""})
	defer newVariables("", nil).listen()()
	part := rapid.SampledFrom([]string{
		strings.Repeat("x", minPiece), "${A:-" + strings.Repeat("y", minPiece) + "}",
		"${A}", "${E:-$A}", "${E-x}", "${A:+x}",
		"${A?x}", "${E:-", "${E:-${A}}", "$A", "$$", "$", "{", "}", "\n", "-", "?", ":",
	})
	rapid.Check(t, func(rt *rapid.T) {
		text := strings.Join(rapid.SliceOfN(part, 0, 20).Draw(rt, "parts"), "")
		want, wantErr := template.Substitute(text, lookup)
		got, err := fillIn(text, lookup)
		if require.Equal(rt, wantErr == nil, err == nil); err == nil {
			require.Equal(rt, want, got)
		}
	})
}
