package fault

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault/clock"
	"github.com/thesis/thesis/pkg/schema"
)

// farthestJump keeps the wall clock after 1970.
const farthestJump = 400_000 * time.Hour

var (
	clockKinds = map[string]clock.Kinds{
		"wall": clock.Wall, "monotonic": clock.Monotonic, "both": clock.Wall | clock.Monotonic,
	}

	jumpBy = Param{
		Name: "by", Summary: "how far, such as 10s, or -10s for back",
		Plain: durationWithin(-farthestJump, farthestJump),
		Draws: []string{"-1h0m0s", "-10s", "-500ms", "500ms", "10s", "1h0m0s"},
	}
	jumpClock = Param{
		Name: "clock", Summary: "which clock: wall, monotonic or both",
		Default: "wall", Plain: oneOf("wall", "monotonic", "both"),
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
	rate, ok := readScaled(strings.TrimSuffix(text, "x"), million, million/100, million*100)
	if ok && rate != million {
		return rate, nil
	}
	return 0, fmt.Errorf("%q is not a rate from 0.01 to 100, other than 1", text)
}

var clockJump = Kind{
	Name:       "clock.jump",
	Summary:    "steps the target's clock; the wall clock steps back at the window's end",
	Params:     []Param{jumpBy, jumpClock},
	Survivable: true,
	Needs:      ownClocks,
	Demands:    demandBy(jumpClock, clockDemands),
	Spares:     func(schema.Fault, schema.Workload) bool { return true },
	Check: func(f Planned) error {
		switch by, _ := time.ParseDuration(f.Param(jumpBy.Name)); {
		case by == 0:
			return errors.New("a jump by 0 changes nothing")
		case by < 0 && f.Param(jumpClock.Name) != "":
			return errors.New("no monotonic clock goes back, so no system need bear it: " +
				"use clock=wall, or clock.drift with a rate below 1")
		}
		return nil
	},
	Inject: func(_ context.Context, s Site) (Effect, error) {
		return s.skew(clock.Skew{Kinds: clockKinds[s.Param(jumpClock)], Jump: valueOf(s, jumpBy, time.ParseDuration)})
	},
}

var clockDrift = Kind{
	Name:       "clock.drift",
	Summary:    "makes the target's clock run fast or slow",
	Params:     []Param{driftRate, driftClock},
	Survivable: true,
	Needs:      ownClocks,
	Demands:    demandBy(driftClock, clockDemands),
	// A much faster clock can make every timeout fire before its answer comes.
	Spares: func(f schema.Fault, _ schema.Workload) bool { return read(f, driftRate, readClockRate) <= 2*million },
	Inject: func(_ context.Context, s Site) (Effect, error) {
		drift := valueOf(s, driftRate, readClockRate) - million
		return s.skew(clock.Skew{Kinds: clockKinds[s.Param(driftClock)], Drift: drift})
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
		id, err := s.clocks().Impose(how)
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
		readings, err := s.clocks().Readings(id)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		} else if readings.Count == 0 {
			return nil, fmt.Errorf("%s did not read that clock, or asks the kernel for it without the vDSO", name)
		}
		figures["readings_sampled"] += readings.Count
		for clockName, which := range clockKinds {
			if offset, ok := readings.Offsets[which]; ok {
				figures[clockName+"_offset_us_at_"+name] = offset.Microseconds()
			}
		}
	}
	return figures, nil
}

func (s skewed) Heal(context.Context) (err error) {
	for _, id := range s.ids {
		err = errors.Join(err, s.clocks().Lift(id))
	}
	return err
}

var ownClocks = &Facility{
	Name:   "clock",
	Proves: "started a service on a clock of its own",
	install: func(targets []string, hooks *backend.Hooks) installation {
		c := &worldClocks{}
		for _, service := range targets {
			addBeforeProgram(hooks, service, func(pid int) error {
				c.hooked.Store(true)
				return noClocks(c.Attach(service, pid))
			})
		}
		return c
	},
}

type worldClocks struct {
	*clock.Clocks
	hooked atomic.Bool
}

func (s Site) clocks() *worldClocks { return s.Facilities.installed[ownClocks].(*worldClocks) }

func (c *worldClocks) prepare([]*cluster.Member) (err error) {
	c.Clocks, err = clock.Start()
	return noClocks(err)
}

func (c *worldClocks) settle() error {
	if !c.hooked.Load() {
		return schema.HostUnfit.Reason("this backend cannot do clock faults")
	}
	return nil
}

// release leaves the tracer attached: without one, the calls that its filter stops would fail with ENOSYS.
func (c *worldClocks) release() error {
	if c.Clocks == nil {
		return nil
	}
	programs, err := c.Withheld()
	if err != nil {
		return fmt.Errorf("the world's clocks were lost: %w", err)
	} else if len(programs) == 0 {
		return nil
	}
	service := slices.Min(slices.Collect(maps.Keys(programs)))
	return schema.HostLacksPrivilege.Reason("%s ran %q without the privileges of its setuid or setgid bit or its "+
		"file capabilities, which a clock fault turns off on this backend", service, programs[service]).
		Try("use --backend embedded, or aim no clock fault at %s", service).At(service)
}

func (c *worldClocks) close() {
	if c.Clocks != nil {
		c.Close()
	}
}

func noClocks(err error) error {
	if err == nil {
		return nil
	}
	return schema.HostUnfit.Reason("this host cannot do clock faults: %v", err).Try(
		"run on x86-64 Linux where ptrace is allowed: " +
			"kernel.yama.ptrace_scope below 3, and proc_mem.force_override=always")
}
