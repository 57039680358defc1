package fabric

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
)

func TestTrafficIsWhatProgramsSay(t *testing.T) {
	if !testenv.Inside(t) {
		return
	}
	s, a, b := pair(t)
	plug(t, s, "idle", "10.0.0.9")
	near, far := a.dial(b)
	require.Positive(t, s.Traffic("b"), "a connection was opened")

	s.ForgetTraffic()
	_, err := near.Write([]byte("x"))
	require.NoError(t, err)
	require.NoError(t, near.Close())
	_, err = io.ReadAll(far)
	require.NoError(t, err)
	require.Positive(t, s.Traffic("a"))
	require.Positive(t, s.Traffic("b"))

	s.ForgetTraffic()
	require.NoError(t, far.Close())
	_, err = s.Probe(within(t), nil, Link{"a", "idle"}, 1, MinProbe)
	require.NoError(t, err)
	require.NoError(t, s.ProbeReset(within(t), Link{"b", "idle"}))
	require.Zero(t, s.Traffic("idle"), "probes are no traffic")
}
