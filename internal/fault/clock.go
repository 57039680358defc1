package fault

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/fault/clock"
	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/pkg/schema"
)

// farthestJump keeps the wall clock after 1970.
const farthestJump = 400_000 * time.Hour

var (
	clockFaces = map[string]clock.Kinds{"wall": clock.Wall, "monotonic": clock.Monotonic, "both": clock.Wall | clock.Monotonic}

	jumpBy = Param{
		Name: "by", Summary: "how far, such as 10s, or -10s for back", Plain: durationWithin(-farthestJump, farthestJump),
		Draws: []string{"-1h0m0s", "-10s", "-500ms", "500ms", "10s", "1h0m0s"},
	}
	jumpClock = Param{
		Name: "clock", Summary: "which clock: wall, monotonic or both", Default: "wall", Plain: oneOf("wall", "monotonic", "both"),
	}
	driftRate = Param{
		Name: "rate", Summary: "how fast the clock runs, such as 0.5 for half speed or 1.01 for 1% fast",
		Plain: plain(readClockRate, func(rate int64) string { return spellScaled(rate, million) }),
		Draws: []string{"0.1", "0.5", "2", "10"},
	}
	driftClock = Param{Name: jumpClock.Name, Summary: jumpClock.Summary, Default: "both", Plain: jumpClock.Plain}
)

// readClockRate returns the nanoseconds that a clock counts in a million.
func readClockRate(text string) (int64, error) {
	if rate, ok := readScaled(strings.TrimSuffix(text, "x"), million, million/100, million*100); ok && rate != million {
		return rate, nil
	}
	return 0, fmt.Errorf("%q is not a rate from 0.01 to 100, other than 1", text)
}

var clockJump = Kind{
	Name:       "clock.jump",
	Summary:    "steps the target's clock; the wall clock steps back at the window's end",
	Params:     []Param{jumpBy, jumpClock},
	Survivable: true,
	Spares:     func(schema.Fault, schema.Workload) bool { return true },
	Check: func(f schema.Fault, _ spec.Target, _ []string) error {
		switch by, _ := time.ParseDuration(f.Param(jumpBy.Name)); {
		case by == 0:
			return errors.New("a jump by 0 changes nothing")
		case by < 0 && f.Param(jumpClock.Name) != "":
			return errors.New("no monotonic clock goes back, so no system need bear it: use clock=wall, or clock.drift with a rate below 1")
		}
		return nil
	},
	Inject: func(_ context.Context, s Site) (Effect, error) {
		return s.skew(clock.Skew{Kinds: clockFaces[s.Param(jumpClock)], Jump: valueOf(s, jumpBy, time.ParseDuration)})
	},
}

var clockDrift = Kind{
	Name:       "clock.drift",
	Summary:    "makes the target's clock run fast or slow",
	Params:     []Param{driftRate, driftClock},
	Survivable: true,
	// A much faster clock can make every timeout fire before its answer comes.
	Spares: func(f schema.Fault, _ schema.Workload) bool { return read(f, driftRate, readClockRate) <= 2*million },
	Inject: func(_ context.Context, s Site) (Effect, error) {
		return s.skew(clock.Skew{Kinds: clockFaces[s.Param(driftClock)], Drift: valueOf(s, driftRate, readClockRate) - million})
	},
}

// skewed is a skew on the clocks of each member.
type skewed struct {
	Site
	ids []int
}

func (s Site) skew(how clock.Skew) (Effect, error) {
	effect := skewed{Site: s}
	for _, m := range s.Members {
		how.Service = m.Spec.Name
		id, err := s.Rig.clocks.Impose(how)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", m.Spec.Name, err)
		}
		effect.ids = append(effect.ids, id)
	}
	return effect, nil
}

// Prove gives offsets in microseconds, which canonical JSON can hold for any jump.
func (s skewed) Prove(context.Context) (map[string]int64, error) {
	figures := map[string]int64{}
	for i, id := range s.ids {
		name := s.Members[i].Spec.Name
		readings, err := s.Rig.clocks.Readings(id)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		} else if readings.Count == 0 {
			return nil, fmt.Errorf("%s did not read that clock, or asks the kernel for it without the vDSO", name)
		}
		figures["readings_sampled"] += readings.Count
		for face, which := range clockFaces {
			if offset, ok := readings.Offsets[which]; ok {
				figures[face+"_offset_us_at_"+name] = offset.Microseconds()
			}
		}
	}
	return figures, nil
}

func (s skewed) Heal(context.Context) (err error) {
	for _, id := range s.ids {
		err = errors.Join(err, s.Rig.clocks.Lift(id))
	}
	return err
}
