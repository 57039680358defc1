package engine_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
)

// echo is all that the test binary does as an agent. It is a real sweeper.
func echo() {
	switch filepath.Base(os.Args[0]) {
	case engine.AgentName:
		_, _ = io.Copy(os.Stdout, os.Stdin)
		os.Exit(0)
	case engine.SweeperName:
		engine.Sweep()
		os.Exit(0)
	}
}

func TestAnAgentsStreamsAndItsImage(t *testing.T) {
	t.Parallel()
	e := dockertest.Connect(t, testenv.OwnDocker(t).Host)
	ctx := t.Context()
	// build makes what looks like the agent's image of another build of thesis.
	build := func(name, user string) engine.Image {
		image, err := e.Build(ctx, system.Build{
			Context: dockertest.Write(t, map[string]string{"program": name}),
			Inline:  "FROM scratch\nCOPY program /\nLABEL thesis.agent-image=" + user,
		}, "", quiet)
		require.NoError(t, err)
		return image
	}
	old, used := build("old", engine.User()), build("used", engine.User())
	build("foreign", "another")
	require.NoError(t, e.Create(ctx, "user", &container.Config{Image: used.ID, Cmd: []string{"x"}}, &container.HostConfig{}))

	var out bytes.Buffer
	agent, err := e.StartAgent(ctx, engine.AgentOptions{Stdout: &out, Stderr: io.Discard})
	require.NoError(t, err)
	sent := bytes.Repeat([]byte("\x00\xff\r\n\x10\x11"), 100_000)
	_, err = agent.Stdin.Write(sent)
	require.NoError(t, err)
	require.NoError(t, agent.Stdin.Close())
	require.NoError(t, agent.Wait())
	require.True(t, bytes.Equal(sent, out.Bytes()), "%d bytes came back of %d", out.Len(), len(sent))

	leftovers, err := e.Leftovers(ctx)
	require.NoError(t, err)
	require.Equal(t, []engine.Object{{Kind: engine.KindImage, Name: old.ID[len("sha256:"):][:12]}}, leftovers)
	require.NoError(t, e.RemoveLeftovers(ctx, leftovers))
	leftovers, err = e.Leftovers(ctx)
	require.NoError(t, err)
	require.Empty(t, leftovers)

	agent, err = e.StartAgent(ctx, engine.AgentOptions{Stdout: io.Discard, Stderr: io.Discard})
	require.NoError(t, err)
	agent.Kill()
	require.ErrorContains(t, agent.Wait(), "killed")
	left, err := e.List(ctx, engine.WorldLabel)
	require.NoError(t, err)
	require.Empty(t, left)
}
