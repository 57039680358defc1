package fault

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestARestartStopsAServiceAsItAsksUnlessTheFaultSaysOtherwise(t *testing.T) {
	own := system.Lifecycle{StopSignal: syscall.SIGHUP, StopGrace: new(time.Duration(0))}
	for _, c := range []struct {
		params string
		life   system.Lifecycle
		signal syscall.Signal
		grace  time.Duration
	}{
		{"", system.Lifecycle{}, syscall.SIGTERM, 10 * time.Second},
		{"", own, syscall.SIGHUP, 0},
		{", signal=INT", own, syscall.SIGINT, 0},
		{", signal=TERM, grace=10s", own, syscall.SIGTERM, 10 * time.Second},
	} {
		f, err := ParseOpen("proc.restart(a" + c.params + ")")
		require.NoError(t, err)
		signal, grace := stopOf(f, c.life)
		assert.Equal(t, []any{c.signal, c.grace}, []any{signal, grace}, c.params)
	}
}
