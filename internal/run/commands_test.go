package run

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAProgramThatRunsInPlaceMustBeTheOneThatWasLocked(t *testing.T) {
	locked := schema.Sum([]byte("locked"))
	standIn := system.Service{Name: "driver", OfHost: true}
	test := &Test{Lock: &lock.Snapshot{}, System: system.System{Services: []system.Service{standIn}}}
	test.Lock.Programs = map[string]map[string]schema.Program{"pytest": {lock.Platform: {SHA256: locked}}}
	pytest := lock.Declared{Command: project.Command{Run: []string{"pytest"}}}
	test.commands = []projectCommand{{Declared: pytest, standIn: "driver"}}
	resolvedTo := func(digest schema.Digest) error {
		return test.checkCommands(schema.System{Services: []schema.ServiceDigest{{Digest: digest}}})
	}
	assert.NoError(t, resolvedTo(locked))
	assert.ErrorContains(t, resolvedTo(schema.Sum([]byte("swapped"))), "pytest changed")
}
