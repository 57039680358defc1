package verdict

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/assertions/sdk"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func hit(kind sdk.Kind, message string, condition bool) sdk.Line {
	return sdk.Line{Assertion: &sdk.Assertion{Kind: kind, Message: message, Hit: true, Condition: condition}}
}

func declared(kind sdk.Kind, message string) sdk.Line {
	return sdk.Line{Assertion: &sdk.Assertion{Kind: kind, Message: message}}
}

// asserting is a world that passes, in which db was killed and the oracle said ok to some lines.
// Its answer and its control are the first two results.
func asserting(options string, lines ...sdk.Line) *sample {
	s := passing()
	s.World.Oracles = append(s.World.Oracles, schema.Oracle{Name: "assertions", Options: []byte(options)})
	s.Events = append(s.Events, oracle.Event{Type: schema.EventAssertionsCollected, Figures: figures{"bytes": 9}},
		oracle.Event{Type: oracle.EventExit, Service: "db", Exit: &oracle.Exit{Cause: oracle.CauseFault}})
	a := NewAsserted(s.Events, 9)
	for _, l := range lines {
		a.Add(l)
	}
	s.results = slices.Insert(s.results, 0,
		OracleResult{OracleRun: schema.OracleRun{Name: "assertions", Status: oracle.OK}, Asserted: a},
		OracleResult{OracleRun: schema.OracleRun{Name: "assertions", Control: true}, Violations: violation})
	return s
}

func codes(reasons []schema.Reason) (all []schema.Code) {
	for _, r := range reasons {
		all = append(all, r.Code)
	}
	return all
}

func TestEachConditionOfPassingAssertionsIsNeeded(t *testing.T) {
	adding := func(lines ...sdk.Line) func(*sample) {
		return func(s *sample) { *s = *asserting("", lines...) }
	}
	cut := func(writer string) sdk.Line { return sdk.Line{Log: sdk.TornPrefix + writer, Undecided: true} }
	const cgo = "Go application under test compiled with CGO enabled"
	many := make([]sdk.Line, sdk.MaxDistinct+1)
	for i := range many {
		many[i] = hit(sdk.Always, fmt.Sprint(i), true)
	}
	for name, c := range map[string]struct {
		spoil func(*sample)
		want  schema.Code
	}{
		"nothing":               {func(*sample) {}, ""},
		"a kill in mid-line":    {adding(cut("db")), ""},
		"Go without cgo":        {adding(hit(sdk.Always, cgo, false)), ""},
		"as many as the cap":    {adding(many[1:]...), ""},
		"more":                  {adding(many...), schema.AssertionsTooMany},
		"mid-line, and no kill": {adding(cut("api")), schema.AssertionsMalformed},
		"a malformed line":      {adding(sdk.Line{Flaw: errors.New("is wrong")}), schema.AssertionsMalformed},
		"a lying oracle":        {adding(hit(sdk.Always, "a", false)), schema.OracleBadCertificate},
		"no end of collecting":  {without(schema.EventAssertionsCollected), schema.AssertionsLost},
		"a log that is gone":    {func(s *sample) { s.results[0].Asserted.Bytes = 0 }, schema.AssertionsLost},
		"no control":            {func(s *sample) { s.results[1].Violations = nil }, schema.ControlMissed},
		"only its control":      {func(s *sample) { s.results = s.results[:len(s.results)-1] }, schema.ControlMissed},
	} {
		s := asserting("", hit(sdk.Always, "a", true))
		c.spoil(s)
		if r := s.decide(t); c.want == "" {
			assert.Equal(t, schema.Pass, r.Verdict, name)
		} else {
			assert.Equal(t, []schema.Code{c.want}, codes(r.Reasons), name)
		}
	}
}

func TestTheHostExcusesNoWrongAnswer(t *testing.T) {
	full, killed := schema.HostDiskFull.Reason("x"), schema.NodeKilled.Reason("x")
	rootless := schema.HostLacksPrivilege.Reason("x")
	for _, c := range []struct {
		source, kind string
		problem      schema.Reason
		want         bool
	}{
		{"assertions", "always", full, false}, {"promises", "always", killed, false},
		{"assertions", "unreachable", full, true}, {"assertions", "unreachable", killed.At("api"), true},
		{"assertions", "unreachable", killed.At("db"), false},
		{"promises", "eventually", full, true}, {"promises", "slo", full, true}, {"commands", "driver", full, true},
		{"commands", "driver", rootless, true}, {"promises", "always", rootless, false},
	} {
		p := schema.Property{Source: c.source, Name: "a", Kind: c.kind, Status: schema.PropertyBroken}
		f := schema.Finding{Bug: p.Bug(), Witness: oracle.Witness{
			Ops: []oracle.Op{{}}, Lines: []oracle.LogLine{{Service: sdk.WholePrefix + "db"}},
		}}
		assert.Equal(t, c.want, excused(&passing().Evidence, f, []schema.Property{p}, []schema.Reason{c.problem}), c)
	}
}

func TestWhatMustBeReachedAddsUpOverARun(t *testing.T) {
	const required = `{"required":["a"]}`
	missing, unreached := []schema.Code{schema.AssertionsMissing}, []schema.Code{schema.AssertionsUnreached}
	never, once := hit(sdk.Sometimes, "a", false), hit(sdk.Sometimes, "a", true)
	for name, c := range map[string]struct {
		options       string
		first, second []sdk.Line
		want          []schema.Code
	}{
		"none, by default":  {"", nil, nil, nil},
		"none, listed":      {`{"some":true}`, nil, nil, missing},
		"one, listed":       {`{"some":true}`, nil, []sdk.Line{once}, nil},
		"true in one world": {required, []sdk.Line{never}, []sdk.Line{once}, nil},
		"in one world only": {required, nil, []sdk.Line{declared(sdk.Unreachable, "a")}, nil},
		"never appeared":    {required, nil, []sdk.Line{hit(sdk.Always, "b", true)}, missing},
		"need not be":       {"", []sdk.Line{declared(sdk.AlwaysOrUnreachable, "a")}, nil, nil},
		"never true":        {"", []sdk.Line{never}, []sdk.Line{hit(sdk.Always, "a", true)}, unreached},
		"always, declared":  {"", []sdk.Line{declared(sdk.Always, "a")}, nil, unreached},
		"reachable":         {"", []sdk.Line{declared(sdk.Reachable, "a")}, nil, unreached},
	} {
		worlds := []schema.Outcome{
			asserting(c.options, c.first...).decide(t).Outcome, asserting(c.options, c.second...).decide(t).Outcome,
		}
		require.Equal(t, schema.Pass, schema.Worst(worlds[0].Verdict, worlds[1].Verdict), name)
		assert.Equal(t, c.want, codes(Unreached(schema.Run{Command: "search", Planned: 2}, worlds)), name)
		for _, part := range []schema.Run{{Planned: 3}, {Shard: &schema.Shard{}}, {Command: "replay"}} {
			assert.Empty(t, Unreached(part, worlds), name)
		}
	}
}

func TestASometimesCountsItsFalseLinesAndIsNotBroken(t *testing.T) {
	never := hit(sdk.Sometimes, "a", false)
	r := asserting("", never, never).decide(t)
	require.Equal(t, schema.Pass, r.Verdict)
	assert.Equal(t, []schema.Property{
		{Source: "assertions", Name: "a", Kind: "sometimes", Status: schema.PropertyUnreached, Broken: 2},
	}, r.Properties)
	assert.Equal(t, `in 1 world, sometimes "a" was never true, and was false 2 times`,
		Unreached(schema.Run{}, []schema.Outcome{r.Outcome})[0].Message)
	r = asserting("", never, hit(sdk.Sometimes, "a", true)).decide(t)
	assert.Equal(t, schema.PropertyHeld, r.Properties[0].Status)
}

func TestAGoProgramThatDeclaresNothingGetsANote(t *testing.T) {
	began := func(language string) sdk.Line {
		return sdk.Line{Raw: fmt.Appendf(nil, `{"antithesis_sdk":{"language":{"name":%q}}}`, language)}
	}
	usual := len(asserting("").decide(t).Notes)
	notes := func(lines ...sdk.Line) []schema.Note { return asserting("", lines...).decide(t).Notes[usual:] }
	elsewhere := declared(sdk.Always, "b")
	elsewhere.Log = sdk.WholePrefix + "api"
	told := notes(began("Go"), hit(sdk.Always, "a", true), elsewhere)
	require.Len(t, told, 1)
	assert.Contains(t, told[0].Text, "require.assertions")
	assert.Empty(t, notes(began("Go"), declared(sdk.Always, "a")))
	assert.Empty(t, notes(began("Rust"), hit(sdk.Always, "a", true)))
}
