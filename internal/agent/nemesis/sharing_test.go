package nemesis

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/pkg/schema"
)

func TestANetworkFaultIsBoundToWholeNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := start(t, setting{})
		w.nemesis.Sharing = fault.Sharing{"n1": "n1", "n2": "n1"}
		bind := func(number int, kindName, targetText string, planned ...string) ([]string, error) {
			kind, _ := fault.Lookup(kindName)
			target, _ := spec.ParseTarget(targetText)
			a := &active{kind: kind, planned: schema.Fault{Services: planned}}
			return w.nemesis.bind(t.Context(), number, a, target)
		}
		for number := range 8 {
			for _, c := range []struct {
				kind, target string
				want         []string
			}{
				{"net.loss", "role:leader", []string{"n1", "n2"}},
				{"net.loss", "role:follower", []string{"n3"}},
				{"proc.kill", "role:leader", []string{"n1"}},
			} {
				services, err := bind(number, c.kind, c.target)
				require.NoError(t, err)
				assert.Equal(t, c.want, services, c)
			}
		}
		_, err := bind(1, "net.loss", "n1->n2", "n1", "n2")
		assert.ErrorContains(t, err, "n1 and n2 share one network namespace", "as a stored world may ask")
	})
}
