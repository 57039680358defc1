package fabric

import (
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
