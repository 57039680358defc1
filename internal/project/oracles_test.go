package project

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMinCheckedIsACountThatIsLockedOnlyWhenSet(t *testing.T) {
	with := func(least string) string {
		return minimal + "oracles: [linearizable-kv, no-panic-log, recovers, " +
			"{name: no-crash, min_checked: " + least + "}]"
	}
	assert.Equal(t, meaning(t, "thesis.yaml", minimal), meaning(t, "thesis.yaml", with("0")))
	assert.Contains(t, meaning(t, "thesis.yaml", with("3")), `{"min_checked":3,"name":"no-crash"}`)
	for _, least := range []string{"-1", "1.5", "many", "[1]", "9007199254740992"} {
		_, err := load(t, "thesis.yaml", with(least))
		assert.ErrorContains(t, err, "thesis.yaml:7", least)
	}
}
