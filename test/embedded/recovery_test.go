package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// Both nodes are replicas in front of the store. After a restart, b serves reads and refuses its first writes.
func TestOneNodeThatWritesDoesNotKeepAPromiseOfRecoveryForAll(t *testing.T) {
	for name, c := range map[string]struct {
		refusals, promise string
		want              []schema.Code
	}{
		"for ever":              {"1000000", "8s", []schema.Code{schema.WorldNotRecovered}},
		"for less than allowed": {"30", "1m", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := app(t, "replicas")
			p.Edit("compose.yaml", "REFUSALS: 0", "REFUSALS: "+c.refusals)
			p.Edit("thesis.yaml", "recovery: 10s", "recovery: "+c.promise)
			p.Lock()
			v := p.Run(2*len(c.want), "--backend", "embedded")
			assert.Equal(t, c.want, harness.Codes(v))
			for _, why := range v.Worlds[0].Reasons {
				assert.Contains(t, why.Message, "b took writes before the first fault")
			}
		})
	}
}
