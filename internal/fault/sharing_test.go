package fault

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestThePictureOfAFaultHasNoLinkInsideANamespace(t *testing.T) {
	sharing := Sharing{"a": "b", "b": "b"}
	for _, c := range []struct {
		spec     string
		services []string
		want     string
	}{
		{"net.partition(all)", []string{"a", "b", "c"}, "[a->c b->c c->a c->b]"},
		{"net.partition(all, shape=halves)", []string{"a", "b", "c"}, "[b->c a->c c->b c->a]"},
		{"net.loss(a, direction=out)", []string{"a", "b"}, "[a->c b->c]"},
		{"net.loss(c->a)", []string{"c", "a", "b"}, "[c->a c->b]"},
	} {
		proof := map[string]int64{}
		if c.spec == "net.partition(all, shape=halves)" {
			proof["place_of_b"], proof["place_of_c"] = 1, 2
		}
		sharing.Record(proof, c.services)
		assert.Equal(t, c.want, fmt.Sprint(depict(c.spec, proof, c.services...).Links), c.spec)
		assert.True(t, SharesNetwork(proof, "a"))
		assert.False(t, SharesNetwork(proof, "c"))
	}
}
