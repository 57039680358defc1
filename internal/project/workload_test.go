package project

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func withWorkload(top, own string) string {
	return "version: 1\nnodes: [n1]\nclient: {type: etcd, port: 1}\nworkload: {" + top + "}\n" +
		"profiles: {default: {faults: [], " + own + "}}\n"
}

func TestAWorkloadsOptionsAreStoredWithItsOracle(t *testing.T) {
	const lists = "type: list-append, consistency: Snapshot Isolation"
	for own, want := range map[string]string{
		"":                                      `{"consistency":"snapshot-isolation"}`,
		"workload: {keys: 2}":                   `{"consistency":"snapshot-isolation"}`,
		"workload: {consistency: serializable}": `{"consistency":"serializable"}`,
		"workload: {consistency: strict-serializable}": "",
		"workload: {type: set}":                        "",
	} {
		p, err := load(t, "thesis.yaml", withWorkload(lists, own))
		require.NoError(t, err, own)
		var stored string
		for _, o := range p.Profiles["default"].Oracles {
			stored += string(o.Options)
		}
		assert.Equal(t, want, stored, own)
	}
}

func TestAnOptionThatWouldBeIgnoredIsRefused(t *testing.T) {
	const twice = "oracles: [{name: list-append, options: {consistency: serializable}}]"
	for text, want := range map[string]string{
		withWorkload("consistency: serializable", ""):                       "thesis.yaml:4: the register workload has no option",
		withWorkload("type: list-append, consistency: serialisable", ""):    `thesis.yaml:4: unknown consistency "serialisable"`,
		withWorkload("type: list-append, consistancy: serializable", ""):    `(did you mean "consistency"?)`,
		withWorkload("type: list-append, consistency: [a]", ""):             "expected a single value",
		withWorkload("type: list-append, consistency: serializable", twice): "set both here and in the options",
	} {
		_, err := load(t, "thesis.yaml", text)
		assert.ErrorContains(t, err, want)
	}
}

func TestTheOptionsOfASet(t *testing.T) {
	for own, want := range map[string]string{
		"workload: {duplicates: allow, seen: may-vanish}": "",
		"workload: {seen: stays, within: 90s}":            `{"seen":"stays","within":"1m30s"}`,
		"workload: {duplicates: forbid}":                  `{"duplicates":"forbid"}`,
	} {
		p, err := load(t, "thesis.yaml", withWorkload("type: set", own))
		require.NoError(t, err, own)
		assert.Equal(t, want, string(p.Profiles["default"].Oracles[3].Options), own)
	}
	for own, want := range map[string]string{
		"workload: {within: 0s}":                 "leave it out to promise nothing",
		"workload: {within: 5}":                  "has no unit",
		"workload: {type: register, within: 5s}": "the register workload has no option within",
	} {
		_, err := load(t, "thesis.yaml", withWorkload("type: set", own))
		assert.ErrorContains(t, err, want, own)
	}
}
