package plan_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNetAndProcFaultsThatCannotWorkAreRefused(t *testing.T) {
	for says, texts := range map[string][]string{
		"ring needs at least 4 services, and the target has 3": {"net.partition(all, shape=ring)@1s..2s"},
		"halves needs at least 2":                              {"net.partition(n1, shape=halves)@1s..2s"},
		"shape=bridge parts the target's own services":         {"net.partition(role:leader, shape=bridge)@1s..2s"},
		"shape=halves parts the target's own services":         {"net.partition(n1<->n2, shape=halves)@1s..2s"},
		"takes no direction":                                   {"net.partition(all, shape=halves, direction=in)@1s..2s"},
		"a link has its own direction":                         {"net.reset(n1->n2, direction=in)@1s..2s"},
		"overlaps proc.pause":                                  {"proc.pause(n1)@1s..3s", "proc.slow(n1)@2s..4s"},
		"overlaps proc.slow":                                   {"proc.slow(all)@1s..3s", "proc.restart(n2)@2s..4s"},
	} {
		_, err := resolve(t, 1, texts...)
		assert.ErrorContains(t, err, says)
	}
	_, err := resolve(t, 1, "net.partition(all, shape=bridge)@1s..3s", "net.loss(all)@1s..3s", "net.loss(n1)@2s..4s", "proc.slow(n1)@1s..3s")
	assert.NoError(t, err)
}
