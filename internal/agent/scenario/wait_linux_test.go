package scenario

import (
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/script"
	"github.com/thesis/thesis/pkg/oracle"
)

func TestAWaitOutlastsAStallAndSaysThatItsAnswerWasLate(t *testing.T) {
	s, seen := idle(t)
	defer s.rec.WatchStalls()()
	waker := exec.CommandContext(t.Context(), "sh", "-c", "sleep 1; while kill -CONT $PPID; do sleep 0.1; done")
	require.NoError(t, waker.Start())
	t.Cleanup(func() { _ = waker.Wait() })

	tries, call := 0, script.Call{Name: "thesis.roles", Line: 3}
	answer, err := s.until(t.Context(), call, new(duration(400*time.Millisecond)), func() (any, error) {
		if tries++; tries == 1 {
			require.NoError(t, syscall.Kill(os.Getpid(), syscall.SIGSTOP))
		}
		if tries < 4 {
			return nil, notYet("no")
		}
		return ok, nil
	})
	require.NoError(t, err)
	assert.Equal(t, ok, answer)
	assert.True(t, slices.ContainsFunc(*seen, func(e oracle.Event) bool {
		return e.Type == oracle.EventLate && e.Message == "s.js:3: the answer of thesis.roles"
	}), *seen)
}
