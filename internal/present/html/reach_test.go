package html

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAFaultOfAnUnknownKindIsToldAndNotDrawnAsHarmless(t *testing.T) {
	t.Parallel()
	future := schema.RealizedFault{
		Kind: "net.future", Spec: "net.future(a)", Services: []string{"a"}, Start: 1, End: 2, Healed: true,
	}
	s := newConditions([]schema.RealizedFault{future}, []oracle.Event{
		{Time: -1, Type: oracle.EventStart, Service: "a"}, {Time: -1, Type: oracle.EventStart, Service: "b"},
		{Type: oracle.EventPhase, Phase: oracle.PhaseLoad},
		{Time: 3, Type: oracle.EventPhase, Phase: oracle.PhaseTeardown},
	})
	periods := s.reach().Periods
	require.Len(t, periods, 3)
	says := []string{"net.future(a): this version of thesis does not know that kind of fault"}
	assert.Equal(t, period{From: 1, To: 2, Says: says}, periods[1])
	assert.Equal(t, "net.future on a", s.effect(future))
}
