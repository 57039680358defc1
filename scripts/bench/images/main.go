// Command images times boot and teardown of one system in three ways, in turn: from host programs, from its image on
// the embedded backend, and from that image on Docker. It is given the project of programs, and that of the image.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/thesis/thesis/internal/agent"
	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/scripts/bench/stopwatch"
)

const rounds = 9

func main() {
	child.Play(append(all.Roles(), agent.Role, cache.Role, child.Reaper)...)
	if err := compare(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func compare(ctx context.Context, ofPrograms, ofImage string) error {
	programs, err1 := stopwatch.Start(ctx, ofPrograms, "embedded")
	image, err2 := stopwatch.Start(ctx, ofImage, "embedded")
	docker, err3 := stopwatch.Start(ctx, ofImage, "docker")
	err := errors.Join(err1, err2, err3)
	for round := 0; round < rounds && err == nil; round++ {
		err = errors.Join(programs.Round(ctx), image.Round(ctx), docker.Round(ctx))
	}
	if err != nil {
		return err
	}
	fmt.Printf("median (least to most) of %d rounds\nhost programs    %s\nimage, embedded  %s\nimage, docker    %s\n",
		rounds, programs, image, docker)
	fmt.Printf("over host programs: %.2f (aim: at most 1.5); over docker: %.2f (aim: at most 0.5)\n",
		image.Median()/programs.Median(), image.Median()/docker.Median())
	return errors.Join(programs.Close(), image.Close(), docker.Close())
}
