// Command docker times boot and teardown of a project's Compose file, by thesis
// and by Compose in turn. thesis waits until every node has served an operation;
// with no health checks, Compose waits only until the containers run.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/agent"
	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

const rounds = 9

func main() {
	child.Play(append(all.Roles(), agent.Role, child.Reaper)...)
	if err := compare(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

// stopwatch stops a world as soon as it is ready.
type stopwatch struct {
	stop  context.CancelFunc
	ready time.Time
}

func (s *stopwatch) Event(_ string, e oracle.Event) {
	if e.Type == oracle.EventReady {
		s.ready = time.Now()
		s.stop()
	}
}
func (*stopwatch) Note(string)                  {}
func (*stopwatch) Record(string, oracle.Record) {}
func (*stopwatch) Result(schema.Result)         {}

func compare(ctx context.Context, dir string) error {
	test, err := run.Prepare(ctx, run.Request{Dir: dir, Profile: "default", Backend: "docker", Unlocked: true})
	if err != nil {
		return err
	}
	worlds, err := test.Worlds(1, 1)
	if err != nil {
		return err
	}
	var watch stopwatch
	r, err := test.Start(ctx, run.Options{Command: "bench", Budget: time.Hour, Observer: &watch})
	if err != nil {
		return err
	}
	compose := func(args ...string) (time.Duration, error) {
		cmd, began := exec.CommandContext(ctx, "docker-compose", append([]string{"-p", "bench"}, args...)...), time.Now()
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "DOCKER_BUILDKIT=0")
		if out, err := cmd.CombinedOutput(); err != nil {
			return 0, fmt.Errorf("docker-compose %s: %w\n%s", args, err, out)
		}
		return time.Since(began), nil
	}
	if _, err := compose("build"); err != nil {
		return err
	}
	var ours, theirs timings
	for range rounds {
		living, stop := context.WithCancel(ctx)
		watch = stopwatch{stop: stop}
		began := time.Now()
		r.PlayAll(living, worlds)
		stop()
		if watch.ready.IsZero() {
			return errors.New("a world did not become ready")
		}
		ours.add(watch.ready.Sub(began), time.Since(watch.ready))

		up, err1 := compose("up", "--wait")
		down, err2 := compose("down", "-t", "0", "--volumes")
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		theirs.add(up, down)
	}
	fmt.Printf("median (least to most) of %d rounds\nthesis   %s\ncompose  %s\n", rounds, ours, theirs)
	_, err = r.Seal()
	return err
}

type timings struct{ up, down, both []time.Duration }

func (t *timings) add(up, down time.Duration) {
	t.up, t.down, t.both = append(t.up, up), append(t.down, down), append(t.both, up+down)
}

func (t timings) String() string {
	spread := func(all []time.Duration) string {
		slices.Sort(all)
		return fmt.Sprintf("%.2fs (%.2f to %.2f)", all[len(all)/2].Seconds(), all[0].Seconds(), all[len(all)-1].Seconds())
	}
	return fmt.Sprintf("up %s, down %s, both %s", spread(t.up), spread(t.down), spread(t.both))
}
