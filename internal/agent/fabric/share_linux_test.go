package fabric

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
)

func TestASidecarHasItsOwnersTrafficAndNoLinks(t *testing.T) {
	if !testenv.Inside(t) {
		return
	}
	s, a, b := pair(t)
	s.Share("beside-a", "a")
	s.Share("beside-b", "b")
	d := a.datagramsTo(b)
	d.send(1, 2)
	d.receive(2)
	for _, count := range []int64{s.SentTo("beside-b"), s.Traffic("beside-a"), s.SentBetween("beside-a", "beside-b")} {
		require.EqualValues(t, 2, count)
	}
	require.Same(t, s.Netns("a"), s.Netns("beside-a"))
	require.False(t, s.Exists(Link{"beside-a", "b"}))
}

func TestAProgramIsSentWhatGoesToItsPortsOrOverLocalhost(t *testing.T) {
	if !testenv.Inside(t) {
		return
	}
	s, a, b := pair(t)
	s.Share("beside-b", "b")
	near, far := a.dial(b)
	s.Share("idle", "b")
	s.Claim("idle", nil)
	s.Claim("b", nil)
	s.SawSocket("b")
	s.Claim("beside-b", []int{far.LocalAddr().(*net.TCPAddr).Port})
	measure := func(name string) [2]int64 {
		sent, unanswered := s.SentToProgram(name)
		return [2]int64{sent, unanswered}
	}
	_, err := near.Write([]byte("x"))
	require.NoError(t, err)
	_, err = far.Read(make([]byte, 1))
	require.NoError(t, err)
	require.NotContains(t, measure("beside-b"), int64(0))
	require.Zero(t, measure("b"), "it went to the other's port")

	b.dial(b)
	require.Positive(t, measure("b")[0], "one of them called the other")
	require.Zero(t, measure("idle"), "it has never held a socket")
	require.Equal(t, s.SentTo("a"), measure("a")[0], "nothing is shared there")
}
