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
	"time"

	"github.com/thesis/thesis/internal/agent"
	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/scripts/bench/stopwatch"
)

const rounds = 9

func main() {
	child.Play(append(all.Roles(), agent.Role, child.Reaper)...)
	if err := compare(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, dir string) error {
	ours, err := stopwatch.Start(ctx, dir, "docker")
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
	var theirs stopwatch.Timings
	for range rounds {
		if err := ours.Round(ctx); err != nil {
			return err
		}
		up, err1 := compose("up", "--wait")
		down, err2 := compose("down", "-t", "0", "--volumes")
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		theirs.Add(up, down)
	}
	fmt.Printf("median (least to most) of %d rounds\nthesis   %s\ncompose  %s\n", rounds, ours, theirs)
	return ours.Close()
}
