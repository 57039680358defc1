package embedded

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestEachRestrictionHasItsOwnCure(t *testing.T) {
	const appArmor = "kernel/apparmor_restrict_unprivileged_userns"
	for _, c := range []struct {
		file, value, program string
		isRoot               bool
		cure                 string
	}{
		{appArmor, "1", "/opt/a-1/thesis", false, `profile opt\.a-1\.thesis /opt/a-1/thesis flags.*userns=0`},
		{appArmor, "1", "/it's/*/thesis", false, "^run `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`"},
		{appArmor, "1", "/thesis", true, "^$"},
		{appArmor, "0", "/thesis", false, "^$"},
		{"kernel/unprivileged_userns_clone", "0", "/thesis", false, "unprivileged_userns_clone=1"},
		{"user/max_user_namespaces", "0", "/thesis", true, "max_user_namespaces=16384"},
		{"user/max_user_namespaces", "100", "/thesis", false, "^$"},
	} {
		why, cure := restrictionIn(fstest.MapFS{c.file: {Data: []byte(c.value + "\n")}}, c.isRoot, c.program)
		assert.Regexp(t, c.cure, cure)
		assert.Equal(t, cure == "", why == "", c)
	}
}
