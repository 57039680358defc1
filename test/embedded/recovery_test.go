package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// Both nodes are replicas in front of the store. After a restart, b serves reads and refuses some writes.
func TestOneWriteDoesNotKeepAPromiseOfRecoveryForAll(t *testing.T) {
	broken := []schema.Code{schema.WorldNotRecovered}
	for name, c := range map[string]struct {
		refusals, promise string
		want              []schema.Code
	}{
		"for ever":              {"REFUSED: 0 1000000, KEYS: .", "8s", broken},
		"after serving some":    {"REFUSED: 25 1000000, KEYS: .", "8s", broken},
		"of half of the keys":   {"REFUSED: 0 1000000, KEYS: '[13579]$$'", "8s", broken},
		"for less than allowed": {"REFUSED: 0 30, KEYS: .", "1m", nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := app(t, "replicas")
			p.Edit("compose.yaml", "REFUSED: 0 0, KEYS: .", c.refusals)
			p.Edit("thesis.yaml", "recovery: 10s", "recovery: "+c.promise)
			p.Lock()
			v := p.Run(2*len(c.want), "--backend", "embedded")
			assert.Equal(t, c.want, harness.Codes(v))
			for _, why := range v.Worlds[0].Reasons {
				assert.Regexp(t, `^b served none of \d+ writes of k\d+ in a row \(.*503`, why.Message)
			}
		})
	}
}
