package harness

import (
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/fault/clock"
)

// FORWARD: this belongs in the first line of Main. testenv.NeedClocks starts the test binary as the tracer.
func init() { child.Play(clock.Tracer) }
