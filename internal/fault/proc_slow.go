package fault

import (
	"context"
	"fmt"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/fault/throttle"
	"github.com/thesis/thesis/pkg/schema"
)

var (
	slowSpeed = Param{
		Name: "speed", Summary: "the share of the time in which it may run, from 1% to 90%",
		Default: "25%", Plain: shareWithin(million/100, 9*million/10), Draws: []string{"10%", "25%", "50%"},
	}
	slowPeriod = Param{
		Name: "period", Summary: "the length of one stop and the run after it",
		Default: "50ms", Plain: durationWithin(10*time.Millisecond, 10*time.Second), Draws: []string{"20ms", "50ms"},
	}
)

var slow = Kind{
	Name:       "proc.slow",
	Summary:    "stops the target again and again, as a CPU quota or a busy host would",
	Params:     []Param{slowSpeed, slowPeriod},
	Holds:      HoldsProcess,
	Answers:    true,
	Survivable: true,
	Spares: func(f schema.Fault, w schema.Workload) bool {
		return shareOf(f, slowSpeed) >= million/10 && bearable(durationOf(f, slowPeriod), w)
	},
	Inject: func(ctx context.Context, s Site) (Effect, error) {
		period := durationOf(s.Fault, slowPeriod)
		run := period * time.Duration(shareOf(s.Fault, slowSpeed)) / million
		var all slowed
		for _, m := range s.Members {
			t := throttle.New(func() []int { return pidsOf(m) })
			t.Stop()
			stop := background(ctx, func(ctx context.Context) { t.Keep(ctx, period-run, run) })
			all = append(all, throttled{m, t, stop})
		}
		return all, nil
	},
}

// pidsOf finds none while another fault has made the member exit.
func pidsOf(m *cluster.Member) (pids []int) {
	if process := m.Process(); process != nil {
		pids, _ = process.Pids()
	}
	return pids
}

type throttled struct {
	member   *cluster.Member
	throttle *throttle.Throttle
	stop     func()
}

type slowed []throttled

func (s slowed) Prove(context.Context) (map[string]int64, error) {
	figures := map[string]int64{}
	for _, t := range s {
		name := t.member.Spec.Name
		switch stops, share := t.throttle.Measured(); {
		case stops > 0:
			figures["stops_at_"+name], figures["stopped_ppm_at_"+name] = stops, int64(share*million)
		case t.member.Process() == nil:
			figures["already_down"]++
		default:
			return nil, fmt.Errorf("%s was never seen with all its threads stopped", name)
		}
	}
	return figures, nil
}

func (s slowed) Heal(context.Context) error {
	for _, t := range s {
		t.stop()
	}
	return nil
}
