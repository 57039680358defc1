// Package stopwatch times the boot and teardown of a project's worlds.
package stopwatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Stopwatch is a run that stops each world as soon as it is ready.
type Stopwatch struct {
	Timings
	run    *run.Run
	worlds []schema.World
	observer
}

type observer struct {
	stop  context.CancelFunc
	ready time.Time
}

func (o *observer) Event(_ string, e oracle.Event) {
	if e.Type == oracle.EventReady {
		o.ready = time.Now()
		o.stop()
	}
}
func (*observer) Note(string)                  {}
func (*observer) Record(string, oracle.Record) {}
func (*observer) Result(schema.Result)         {}

// Start starts a run of a project's default profile, which gets its images ready.
func Start(ctx context.Context, dir, backend string) (*Stopwatch, error) {
	test, err := run.Prepare(ctx, run.Request{Dir: dir, Profile: "default", Backend: backend, Unlocked: true})
	if err != nil {
		return nil, err
	}
	s := &Stopwatch{}
	if s.worlds, err = test.Worlds(1, 1); err != nil {
		return nil, err
	}
	s.run, err = test.Start(ctx, run.Options{Command: "bench", Budget: time.Hour, Observer: &s.observer})
	return s, err
}

// Round times one more world.
func (s *Stopwatch) Round(ctx context.Context) error {
	living, stop := context.WithCancel(ctx)
	defer stop()
	s.observer = observer{stop: stop}
	began := time.Now()
	s.run.PlayAll(living, s.worlds)
	if s.ready.IsZero() {
		return errors.New("a world did not become ready")
	}
	s.Add(s.ready.Sub(began), time.Since(s.ready))
	return nil
}

// Close ends the run.
func (s *Stopwatch) Close() error {
	_, err := s.run.Seal()
	return err
}

// Timings are those of several rounds.
type Timings struct{ up, down, both []time.Duration }

// Add adds a round.
func (t *Timings) Add(up, down time.Duration) {
	t.up, t.down, t.both = append(t.up, up), append(t.down, down), append(t.both, up+down)
}

// Median is that of a whole round, in seconds.
func (t Timings) Median() float64 { return median(t.both) }

func median(all []time.Duration) float64 {
	return slices.Sorted(slices.Values(all))[len(all)/2].Seconds()
}

func (t Timings) String() string {
	spread := func(all []time.Duration) string {
		return fmt.Sprintf("%.2fs (%.2f to %.2f)", median(all), slices.Min(all).Seconds(), slices.Max(all).Seconds())
	}
	return fmt.Sprintf("up %s, down %s, both %s", spread(t.up), spread(t.down), spread(t.both))
}
