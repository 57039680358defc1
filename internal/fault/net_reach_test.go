package fault

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/schema"
)

func TestLinksAreToldFromAFaultsRecord(t *testing.T) {
	all := []string{"a", "b", "c"}
	for _, c := range []struct {
		spec     string
		services []string
		proof    map[string]int64
		want     string
	}{
		{"net.partition(role:leader)@1s..2s", all[:1], nil, "[a->b a->c b->a c->a] true"},
		{"net.partition(majority, direction=in)", all[:2], nil, "[c->a c->b] true"},
		{"net.loss(a, direction=out)", all[:1], nil, "[a->b a->c] true"},
		{"net.partition(all)", all, nil, "[a->b a->c b->a b->c c->a c->b] true"},
		{"net.partition(c->a)", []string{"c", "a"}, nil, "[c->a] true"},
		{"net.partition(a<->b)", all[:2], nil, "[a->b b->a] true"},
		{"net.partition(all, shape=bridge)", all, map[string]int64{"place_of_a": 2, "place_of_b": 3, "place_of_c": 1}, "[b->c c->b] true"},
		{"net.partition(all, shape=bridge)", all, nil, "[] false"},
		{"nonsense", all, nil, "[] false"},
	} {
		links, known := Links(schema.RealizedFault{Spec: c.spec, Services: c.services, Proof: c.proof}, all)
		assert.Equal(t, c.want, fmt.Sprint(links, known), c.spec)
	}
}
