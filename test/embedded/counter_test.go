package embedded

import "testing"

func TestACounterMustCountEachAddOnceThroughAKill(t *testing.T) {
	profilesFind(t, "counter", map[string]string{"default": "", "replayed": "counter/overcount"})
}
