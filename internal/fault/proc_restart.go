package fault

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/pkg/oracle"
)

var (
	restartSignal = Param{
		Name: "signal", Summary: "the signal that asks it to stop: SIGTERM, SIGINT or SIGQUIT",
		Default: "SIGTERM", Plain: plainSignal,
	}
	restartGrace = Param{
		Name: "grace", Summary: "how long it has to exit before it is killed",
		Default: "10s", Plain: durationWithin(time.Millisecond, time.Hour), Draws: []string{"2s"},
	}
	stopSignals = map[string]syscall.Signal{
		"SIGTERM": syscall.SIGTERM, "SIGINT": syscall.SIGINT, "SIGQUIT": syscall.SIGQUIT,
	}
)

func plainSignal(text string) (string, error) {
	return oneOf("SIGTERM", "SIGINT", "SIGQUIT")("SIG" + strings.TrimPrefix(strings.ToUpper(text), "SIG"))
}

var restart = Kind{
	Name:       "proc.restart",
	Summary:    "asks the target to stop, waits for its exit, and starts it again at the window's end",
	Params:     []Param{restartSignal, restartGrace},
	Holds:      HoldsProcess,
	Survivable: true,
	Inject: func(ctx context.Context, s Site) (Effect, error) {
		r := &restarting{killed: s.Members}
		return r, each(s.Members, func(m *cluster.Member) error {
			exit, err := m.Shutdown(ctx, stopSignals[s.Param(restartSignal)], durationOf(s.Fault, restartGrace))
			switch {
			case errors.Is(err, context.DeadlineExceeded):
				return fmt.Errorf("%s did not exit within timeouts.window, which must be longer than the grace",
					m.Spec.Name)
			case err == nil && exit.Cause != oracle.CauseFault:
				return fmt.Errorf("%s crashed instead of stopping", m.Spec.Name)
			case exit.Signal == "SIGKILL":
				r.forced.Add(1)
			}
			return err
		})
	},
}

type restarting struct {
	killed
	forced atomic.Int64
}

func (r *restarting) Prove(ctx context.Context) (map[string]int64, error) {
	figures, err := r.killed.Prove(ctx)
	if err == nil {
		figures["killed_after_grace"] = r.forced.Load()
	}
	return figures, err
}
