package test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// With nothing written before it, a kill could not show that a store keeps nothing.
func TestTheFirstFaultWaitsForSomethingToLose(t *testing.T) {
	t.Parallel()
	p := withProfile(t, "worlds: 1, duration: 200ms, faults: [proc.kill(all)@0s..100ms]")
	v := p.run(0)
	lines, err := p.bundle(v.Run).ReadFile("world-0001/" + schema.HistoryFile)
	require.NoError(t, err)
	history, err := oracle.ReadLines[oracle.Record](bytes.NewReader(lines))
	require.NoError(t, err)
	before := history[:p.result(v.Run, "world-0001").Faults[0].From]
	assert.True(t, slices.ContainsFunc(before, func(r oracle.Record) bool { return r.Type == oracle.Ok && r.F == "write" }))
}
