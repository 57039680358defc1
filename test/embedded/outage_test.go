package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// The load is planned to end at the last heal, so the write after it must be waited for.
func TestOutagesPassWithWritesAroundThemAndAnIdleTargetIsNamed(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, `worlds: 1, duration: 700ms, faults: ["proc.pause(idle)@0s..100ms",
    "proc.pause(all, outage=true)@100ms..400ms", "proc.kill(all, outage=true)@400ms..700ms"]`)
	p.Edit("compose.yaml", "services:\n",
		"services:\n  idle: {image: idle, x-thesis: {program: sleep}, entrypoint: [sleep, '600']}\n")
	p.Lock()
	v := p.Run(0)
	r := p.Result(v.Run, "world-0001")

	var warnings []schema.Note
	for _, note := range r.Notes {
		if note.Kind == "untested" {
			warnings = append(warnings, note)
		}
	}
	require.NotEmpty(t, warnings)
	assert.True(t, warnings[0].Warning)
	assert.Contains(t, warnings[0].Text, "idle sent nothing and was sent nothing")
	killed := r.Faults[2].Availability
	assert.Positive(t, killed.Failed+killed.Unknown)
	assert.GreaterOrEqual(t, killed.LongestGap, int64(200e6))
}
