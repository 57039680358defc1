package engine

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/schema"
)

func TestARegistrysRefusalAsksForALogin(t *testing.T) {
	t.Parallel()
	for message, login := range map[string]bool{
		"failed to resolve source metadata for r/a: unexpected status from HEAD request: 401 Unauthorized": true,
		"r/a: pull access denied, repository does not exist or may require authorization":                  true,
		"reading manifest 1 in r/a: authentication required":                                               true,
		"r/a: not found": false,
		"failed to load cache key: invalid response status 401":                      false,
		"process did not complete: exit code 1" + outputFollows + "401 Unauthorized": false,
	} {
		why := schema.ReasonOf(blame(t.Context(), errors.New(message), schema.ImageBuildFailed), schema.HostError)
		assert.Equal(t, schema.ImageBuildFailed, why.Code)
		assert.Equal(t, login, why.Hint == loginHint, message)
	}
}
