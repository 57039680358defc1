package foreign

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestANewWorkloadsOwnChecksAreUsed(t *testing.T) {
	refusal, before := errors.New("it does not hold"), workloads.Types
	t.Cleanup(func() { workloads.Types = before })
	workloads.Types = []workload.Type{{Oracle: "new", Checks: func(json.RawMessage) workload.Checks {
		return workload.Checks{Confirm: func(_, _ []oracle.Op) error { return refusal }}
	}, Foreign: func(json.RawMessage) workload.Foreign { return workload.Foreign{} }}}
	h, err := Read(strings.NewReader("0 :invoke :read nil\n0 :ok :read 1\n"), "new", []byte("{}"), 1<<30)
	require.NoError(t, err)
	_, err = h.Confirm(&oracle.Witness{Ops: []oracle.Op{{}}})
	require.ErrorIs(t, err, refusal)
}
