package run

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/internal/stall"
	"github.com/thesis/thesis/internal/testenv/fake"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// blockedOutput is an observer that takes long over each event.
type blockedOutput struct {
	Observer
	blocks time.Duration
}

func (b blockedOutput) Event(string, oracle.Event) { time.Sleep(b.blocks) }

func TestAnAgentIsNotBlamedForOutputThatBlocks(t *testing.T) {
	const limit = 500 * time.Millisecond
	var w schema.World
	w.Duration = limit - longest(w)
	launcher := fake.Launcher{World: func(a *fake.Agent) error { a.Phase(oracle.PhaseBoot); return nil }}
	agent, err := launcher.Start(t.Context(), wire.Spec{Name: "world"})
	require.NoError(t, err)
	files, err := evidence.Create(t.TempDir(), nil)
	require.NoError(t, err)
	clock := stall.NewClock()
	defer clock.Watch(10 * time.Millisecond)()
	sink := observed{files, clock, blockedOutput{blocks: 2 * limit}, "world", strings.NewReplacer()}
	require.NoError(t, errors.Join(follow(t.Context(), agent, sink, w), files.Close()))
}
