package engine_test

import (
	"testing"

	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
)

func TestRunsThatStartTogetherMakeOneAgentImage(t *testing.T) {
	t.Parallel()
	host := testenv.OwnDocker(t).Host
	var starting errgroup.Group
	for range 3 {
		e := dockertest.Connect(t, host)
		starting.Go(func() error {
			_, err := e.AgentImage(t.Context())
			return err
		})
	}
	require.NoError(t, starting.Wait())
	api, err := client.NewClientWithOpts(client.WithHost(host), client.WithAPIVersionNegotiation())
	require.NoError(t, err)
	defer api.Close()
	images, err := api.ImageList(t.Context(), image.ListOptions{All: true})
	require.NoError(t, err)
	require.Len(t, images, 1)
}
