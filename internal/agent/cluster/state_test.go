package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv/fake"
)

func TestATimeoutDoesNotHideTheErrorBeforeIt(t *testing.T) {
	late, denied, gone := context.DeadlineExceeded, errors.New("denied"), errors.New("gone")
	for want, errs := range map[string][]error{
		"context deadline exceeded; before that, denied": {gone, denied, late},
		"context deadline exceeded":                      {late},
		"gone":                                           {denied, late, gone},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			n := -1
			assert.EqualError(t, cluster.Until(ctx, func() error { n++; return errs[min(n, len(errs)-1)] }), want)
		})
	}
}

func TestStatesTellALoopFromARestartThatHelped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := fake.NewWorld(t)
		failing := fake.Program{RunsFor: time.Second, Exit: backend.Exit{Status: 3}, HealthyAfter: time.Hour}
		w.Set("loops", failing)
		w.Set("mends", failing)
		time.AfterFunc(500*time.Millisecond, func() { w.Set("mends", fake.Program{}) })
		_, err := boot(t, w,
			system.Service{Name: "loops", Restart: true, Health: health}, system.Service{Name: "mends", Restart: true})
		require.Error(t, err)
		fmt.Fprint(w.Process("mends").Log, strings.Repeat("a line\n", 10000), "the last\n")
		require.NoError(t, w.Cluster.Close())
		states := w.Cluster.States()
		loops, mends := states[0], states[1]
		assert.Equal(t, []any{true, false, "loops exited with status 3"},
			[]any{loops.Looping, loops.Booted, loops.LastExit})
		assert.Contains(t, loops.Check, "still starting")
		assert.Equal(t, []any{false, true, 1}, []any{mends.Looping, mends.Booted, mends.Restarts})
		assert.Regexp(t, "^(a line\n)+the last\n$", mends.Log)
		assert.LessOrEqual(t, len(mends.Log), 16<<10)
	})
}
