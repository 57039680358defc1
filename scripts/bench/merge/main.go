// Command merge times `thesis merge` on 100 and on 1,000 made-up shards, and
// fails if ten times the shards cost more than twelve times as much.
package main

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/shard/shardtest"
)

const (
	most        = 12
	repeats     = 3
	worldsEach  = 2
	projectFile = "{version: 1, nodes: [n1], client: {type: etcd, port: 2379}, profiles: {default: {faults: []}}}\n"
)

func main() {
	log.SetFlags(0)
	if err := compare(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func compare(thesis string) error {
	root, err := os.MkdirTemp("", "thesis-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	var commands [2][]string
	for i, shards := range []int{100, 1000} {
		if commands[i], err = generate(thesis, filepath.Join(root, fmt.Sprint(shards)), shards); err != nil {
			return err
		}
	}
	// The sizes take turns, so that a busy spell falls on both alike.
	wall, cpu := [2]time.Duration{time.Hour, time.Hour}, [2]time.Duration{time.Hour, time.Hour}
	for range repeats {
		for i, args := range commands {
			cmd, began := exec.Command(thesis, args...), time.Now()
			if out, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("the merge did not PASS: %w: %s", err, out)
			}
			wall[i], cpu[i] = min(wall[i], time.Since(began)), min(cpu[i], cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		}
	}
	slower := cpu[1].Seconds() / cpu[0].Seconds()
	fmt.Printf("merging 100 and 1,000 shards of %d worlds, least of %d\n  CPU time: %.2f s and %.2f s, %.1f× (aim: at most %d×)\n  wall time: %.2f s and %.2f s, %.1f×\n",
		worldsEach, repeats, cpu[0].Seconds(), cpu[1].Seconds(), slower, most, wall[0].Seconds(), wall[1].Seconds(), wall[1].Seconds()/wall[0].Seconds())
	if slower > most {
		return errors.New("the merge missed its aim")
	}
	return nil
}

// generate makes a project with some shards, and returns the arguments that merge them.
func generate(thesis, dir string, count int) ([]string, error) {
	if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "thesis.yaml"), []byte(projectFile), 0o644)); err != nil {
		return nil, err
	}
	if out, err := exec.Command(thesis, "-C", dir, "oracles", "lock", "--reason", "a timing").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("locking: %w: %s", err, out)
	}
	approved, _, err := lock.Read(dir)
	if err != nil {
		return nil, err
	}
	shards, err := shardtest.Shards(approved, count, count*worldsEach)
	if err != nil {
		return nil, err
	}
	ids := make([]string, count)
	var sealing errgroup.Group
	sealing.SetLimit(8)
	for i, shard := range shards {
		sealing.Go(func() (err error) {
			ids[i], err = shard.Seal(corpus.Open(dir))
			return err
		})
	}
	err = sealing.Wait()
	return append([]string{"-C", dir, "merge"}, ids...), err
}
