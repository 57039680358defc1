//go:build linux

package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"syscall"
	"time"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/pkg/oracle"
)

// series is a kind of valid history, measured at a size and at ten times that.
type series struct {
	model, shape string
	ops          int
	records      func(ops int) []oracle.Record
	// aim is the most that the larger may take of encoding/json's time, and readerAim the most that
	// reading it may. Each is 0 if there is none.
	aim, readerAim float64
}

const usual = "20 clients, 5% info"

var allSeries = []series{
	{"register", "50 clients, 5% info", 100_000, func(n int) []oracle.Record {
		return sample.Record(sample.Shape{Ops: n, Clients: 50, Info: 0.05}, &sample.Register{})
	}, 1, 0.35},
	{"register", "5 values, 5 clients", 10_000, func(n int) []oracle.Record {
		return sample.Record(sample.Shape{Ops: n, Clients: 5}, &sample.Register{Values: 5})
	}, 0, 0},
	{"list-append", usual, 10_000, func(n int) []oracle.Record {
		return sample.Record(sample.Shape{Ops: n, Clients: 20, Info: 0.05}, &sample.Lists{Keys: 10, Length: 32})
	}, 0, 0},
	{"rw-register", usual, 100_000, func(n int) []oracle.Record {
		return sample.Record(sample.Shape{Ops: n, Clients: 20, Info: 0.05}, &sample.Registers{Keys: 10, Writes: 32})
	}, 1, 0},
	{"bank", usual, 100_000, sample.Bank, 1, 0},
	{"queue", usual, 100_000, sample.Queue, 1, 0},
	{"log", usual, 100_000, sample.Log, 1, 0},
	{"lock", usual, 100_000, sample.Lock, 1, 0},
	{"counter", usual, 100_000, sample.Counter, 1, 0},
	{"unique-ids", usual, 100_000, sample.UniqueIDs, 1, 0},
}

const (
	// apart is the flag that runs prepare. A child's peak memory starts at its parent's, so whatever
	// holds a history has a process of its own.
	apart = "-prepare"
	// runs is how often each thing is timed. The shortest is that which other work disturbed least.
	runs = 3
	// mostGrowth is the aim for ten times the operations.
	mostGrowth = 12
)

// cost is what some work took. Its processor time is that of all its threads and children.
type cost struct {
	Wall, Processor time.Duration
	MiB             int64
}

func least(work func() cost) cost {
	c := work()
	for range runs - 1 {
		next := work()
		c = cost{min(c.Wall, next.Wall), min(c.Processor, next.Processor), max(c.MiB, next.MiB)}
	}
	return c
}

// baseline is what it takes only to read the larger history.
type baseline struct{ JSON, Reader cost }

func path(dir string, scale int) string { return filepath.Join(dir, fmt.Sprintf("x%d.jsonl", scale)) }

// prepare writes the two histories, and prints the baseline.
func (s series) prepare(dir string) {
	for _, scale := range []int{1, 10} {
		must(0, os.WriteFile(path(dir, scale), sample.Lines(s.records(scale*s.ops)), 0o600))
	}
	reading := func(read func(io.Reader)) cost {
		return least(func() (c cost) {
			f := must(os.Open(path(dir, 10)))
			defer func() { _ = f.Close() }()
			debug.FreeOSMemory() // a real run has no pages to reuse
			c.Processor = processorTime(func() {
				start := time.Now()
				read(f)
				c.Wall = time.Since(start)
			})
			return c
		})
	}
	b := baseline{JSON: reading(decode)}
	if s.readerAim > 0 {
		b.Reader = reading(func(r io.Reader) {
			_, used, err := history.Read(r, math.MaxInt64)
			must(used, err)
		})
	}
	must(0, json.NewEncoder(os.Stdout).Encode(b))
}

func decode(r io.Reader) {
	for dec := json.NewDecoder(bufio.NewReaderSize(r, 1<<16)); ; {
		var r oracle.Record
		err := dec.Decode(&r)
		if errors.Is(err, io.EOF) {
			return
		}
		must(r, err)
	}
}

// measure runs the whole command on the series with an index.
func (s series) measure(index int, thesis, dir string) {
	var b baseline
	must(0, json.Unmarshal(must(exec.Command(must(os.Executable()), apart, strconv.Itoa(index), dir).Output()), &b))
	check := func(scale int) cost {
		return least(func() cost {
			cmd, start := exec.Command(thesis, "check", path(dir, scale), "--model", s.model), time.Now()
			if out, err := cmd.CombinedOutput(); err != nil {
				log.Fatalf("%s: %v\n%s", cmd, err, out)
			}
			state, usage := cmd.ProcessState, cmd.ProcessState.SysUsage().(*syscall.Rusage)
			return cost{time.Since(start), state.UserTime() + state.SystemTime(), usage.Maxrss >> 10}
		})
	}
	small, large := check(1), check(10)
	say := func(format string, args ...any) {
		fmt.Printf("check, %s, %s: %s\n", s.model, s.shape, fmt.Sprintf(format, args...))
	}
	longer, larger := ratio(large.Wall, small.Wall), ratio(large.MiB, small.MiB)
	say("%d operations %s, %d MiB; %d operations %s, %d MiB: %.1fx the time, %.1fx the memory%s",
		s.ops, small.Wall.Round(time.Millisecond), small.MiB, 10*s.ops, large.Wall.Round(time.Millisecond), large.MiB,
		longer, larger, against(max(longer, larger), mostGrowth))
	beside := func(what string, c cost, aim float64) {
		share := ratio(c.Wall, b.JSON.Wall)
		say("%s takes %.2f of the %s in which encoding/json only decodes those, and %.2f of its processor time%s",
			what, share, b.JSON.Wall.Round(time.Millisecond), ratio(c.Processor, b.JSON.Processor), against(share, aim))
	}
	if s.aim > 0 {
		beside("the whole command", large, s.aim)
	}
	if s.readerAim > 0 {
		beside("the reader", b.Reader, s.readerAim)
	}
}

func against(measured, aim float64) string {
	if measured > aim {
		return fmt.Sprintf(" (aim: at most %g, MISSED)", aim)
	}
	return fmt.Sprintf(" (aim: at most %g)", aim)
}
