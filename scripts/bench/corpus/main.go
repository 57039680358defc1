//go:build linux

// Command corpus times the commands that read a whole corpus, on made-up corpora
// of several sizes, and fails if they grow faster than they should.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/corpus/diagnose"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// mostTime bounds the cost of ten times the runs, and mostMemory the memory
	// for ten times the history.
	mostTime   = 12
	mostMemory = 1.25
	repeats    = 3
)

var commands = [][]string{{"runs", "list"}, {"diagnose"}, {"prune", "--dry-run", "--keep", "10"}}

func main() {
	log.SetFlags(0)
	var err error
	if len(os.Args) == 4 {
		runs, _ := strconv.Atoi(os.Args[2])
		lines, _ := strconv.Atoi(os.Args[3])
		err = generate(os.Args[1], runs, lines)
	} else {
		err = compare(os.Args[1])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func compare(thesis string) error {
	root, err := os.MkdirTemp("", "thesis-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(root)
	var dirs []string
	for _, size := range [][2]string{{"1000", "20"}, {"10000", "20"}, {"14", "100000"}, {"14", "1000000"}} {
		// A child starts with its parent's peak memory, so this process does no work itself.
		dirs = append(dirs, filepath.Join(root, size[0]+"x"+size[1]))
		if out, err := exec.Command("/proc/self/exe", dirs[len(dirs)-1], size[0], size[1]).CombinedOutput(); err != nil {
			return fmt.Errorf("making a corpus: %w: %s", err, out)
		}
	}
	var missed error
	for _, command := range commands {
		costs, err := measure(thesis, command, dirs)
		if err != nil {
			return err
		}
		name, few, many, short, long := strings.Join(command, " "), costs[0], costs[1], costs[2], costs[3]
		slower, larger := many.cpu.Seconds()/few.cpu.Seconds(), long.mebibytes/short.mebibytes
		fmt.Printf("%s\n  CPU time for 1,000 and 10,000 runs: %.2f s and %.2f s, %.1f× (aim: at most %d×); wall time %.2f s and %.2f s; memory %.0f and %.0f MiB\n",
			name, few.cpu.Seconds(), many.cpu.Seconds(), slower, mostTime, few.wall.Seconds(), many.wall.Seconds(), few.mebibytes, many.mebibytes)
		fmt.Printf("  memory for histories of 100,000 and 1,000,000 lines: %.0f and %.0f MiB, %.2f× (aim: at most %.2f×)\n", short.mebibytes, long.mebibytes, larger, mostMemory)
		if slower > mostTime || larger > mostMemory {
			missed = errors.Join(missed, fmt.Errorf("%s missed its aim", name))
		}
	}
	return missed
}

type cost struct {
	wall, cpu time.Duration
	mebibytes float64
}

// measure takes the least of a few tries in each folder, which take turns so
// that a busy spell falls on all alike.
func measure(thesis string, args, dirs []string) ([]cost, error) {
	costs := make([]cost, len(dirs))
	for try := range repeats {
		for i, dir := range dirs {
			cmd, began := exec.Command(thesis, append([]string{"-C", dir}, args...)...), time.Now()
			cmd.Stderr = os.Stderr
			if err := cmd.Run(); err != nil {
				return nil, fmt.Errorf("%s: %w", cmd, err)
			}
			state := cmd.ProcessState
			c := cost{time.Since(began), state.UserTime() + state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1024}
			if least := costs[i]; try > 0 {
				c = cost{min(c.wall, least.wall), min(c.cpu, least.cpu), min(c.mebibytes, least.mebibytes)}
			}
			costs[i] = c
		}
	}
	return costs, nil
}

const knownProblems = "- {id: quiet, title: Too few operations, class: test, match: {code: floor.ops, log: stalled}}\n"

// generate seals runs of one world each. One in ten is inconclusive, for a cause
// that is in its log, and one in fifty fails.
func generate(dir string, runs, lines int) error {
	var sealing errgroup.Group
	sealing.SetLimit(8)
	for i := range runs {
		w := schema.Outcome{Name: schema.WorldDir(1), Verdict: schema.Pass}
		switch {
		case i%10 == 1:
			w.Verdict, w.Reasons = schema.Inconclusive, []schema.Reason{schema.FloorOps.Reason("no read succeeded")}
		case i%50 == 2:
			w.Verdict, w.Violations = schema.Fail, []schema.Finding{{Bug: schema.Bug{Oracle: "linearizable-kv", Class: "stale-read"}}}
		}
		sealing.Go(func() error { return seal(corpus.Open(dir), w, lines) })
	}
	if err := sealing.Wait(); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, diagnose.File), []byte(knownProblems), 0o644)
}

func seal(c *corpus.Corpus, w schema.Outcome, lines int) error {
	live, err := c.Begin(context.Background(), schema.Run{Command: "run", Profile: "default", Planned: 1})
	if err != nil {
		return err
	}
	dir := filepath.Join(live.Dir(), w.Name)
	if err := os.MkdirAll(filepath.Join(dir, schema.LogsDir), 0o755); err != nil {
		return err
	}
	history, err := os.Create(filepath.Join(dir, schema.HistoryFile))
	if err != nil {
		return err
	}
	out := bufio.NewWriter(history)
	for i := range lines {
		fmt.Fprintf(out, `{"index":%d,"time":%d,"process":%d,"type":"ok","f":"read","key":"k0","value":%d}`+"\n", i, i*7919, i%12, i/9)
	}
	if err := errors.Join(out.Flush(), history.Close(), os.WriteFile(filepath.Join(dir, schema.LogsDir, "n1.log"), []byte("stalled\n"), 0o644)); err != nil {
		return err
	}
	_, _, err = live.Seal(schema.RunVerdict{Verdict: w.Verdict, Profile: "default", Planned: 1, Worlds: []schema.Outcome{w}})
	return err
}
