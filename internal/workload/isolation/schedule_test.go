package isolation

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// crossed has two dilemmas, and each way of settling both closes a cycle, except the last so many.
func crossed(open int) *Schedule {
	s := NewSchedule(consistency.Serializable.Rules(), make([]oracle.Op, 8), nil)
	s.Either([]Fact{{0, 1}}, []Fact{{2, 3}})
	s.Either([]Fact{{4, 5}}, []Fact{{6, 7}})
	for _, sides := range [][2]int{{0, 4}, {0, 6}, {2, 4}, {2, 6}}[:4-open] {
		s.Know(Fact{sides[0] + 1, sides[1]}, Fact{sides[1] + 1, sides[0]})
	}
	return s
}

func TestAWitnessHoldsOnlyIfEveryCaseFails(t *testing.T) {
	require.NoError(t, crossed(0).Refute())
	require.ErrorIs(t, crossed(1).Refute(), ErrPossible)
	require.ErrorIs(t, crossed(0).refuteWithin(10), workload.ErrTooHard)
}
