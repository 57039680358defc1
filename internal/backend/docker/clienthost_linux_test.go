package docker

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/schema"
)

func TestAnEngineThatMayNotReadTheProjectIsUnfit(t *testing.T) {
	t.Parallel()
	const mounting = "failed to mount local volume: mount overlay:/v, data: lowerdir=/p,index=off,userxattr: "
	why := schema.ReasonOf(explainOverlay(errors.New(mounting+"permission denied")), schema.HostError)
	assert.Equal(t, schema.HostUnfit, why.Code)
	assert.Contains(t, why.Hint, "as the engine's own user")
	for _, other := range []error{nil, errors.New(mounting + "no such device"), errors.New("permission denied")} {
		assert.Equal(t, other, explainOverlay(other))
	}
}
