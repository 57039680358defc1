//go:build linux

// Command check measures thesis check beside plain porcupine and encoding/json.
// Its arguments are the thesis binary and any folders that hold an expected.tsv.
package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/anishathalye/porcupine"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/kvappend"
	"github.com/thesis/thesis/internal/oracle/mutex"
	"github.com/thesis/thesis/internal/oracle/register"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/internal/oracle/search"
	"github.com/thesis/thesis/pkg/oracle"
)

var limits = search.Limits{Steps: 200_000_000, Memory: 2 << 30}

func main() {
	log.SetFlags(0)
	// A child's peak memory starts at its parent's, so the histories are made in a process apart.
	if len(os.Args) == 3 && os.Args[1] == "-write" {
		writeHistories(os.Args[2])
		return
	}
	if len(os.Args) < 2 {
		log.Fatal("usage: check THESIS [DIR...]")
	}
	dir := must(os.MkdirTemp("", "thesis-bench-"))
	defer func() { _ = os.RemoveAll(dir) }()
	must(exec.Command(must(os.Executable()), "-write", dir).Output())
	wholeCommand(os.Args[1], dir)
	for _, table := range os.Args[2:] {
		public(table)
	}
	twentyClients()
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}

// best is the shortest of some runs, which other work on the host disturbs least.
func best(runs int, work func()) time.Duration {
	times := make([]time.Duration, runs)
	for i := range times {
		start := time.Now()
		work()
		times[i] = time.Since(start)
	}
	return slices.Min(times)
}

func ratio[N time.Duration | int64](a, b N) float64 { return float64(a) / float64(b) }

// series is a kind of history, measured at a size and at ten times that.
type series struct {
	name, model string
	shape       sample.Shape
	system      func() sample.System
}

var allSeries = []series{
	{"register, 50 clients, 5% info", "register", sample.Shape{Ops: 100_000, Clients: 50, Info: 0.05},
		func() sample.System { return &sample.Register{} }},
	{"register, 5 values, 5 clients", "register", sample.Shape{Ops: 10_000, Clients: 5},
		func() sample.System { return &sample.Register{Values: 5} }},
	{"list-append, 20 clients, 5% info", "list-append", sample.Shape{Ops: 10_000, Clients: 20, Info: 0.05},
		func() sample.System { return &sample.Lists{Keys: 10, Length: 32} }},
}

func path(dir string, series, scale int) string {
	return filepath.Join(dir, fmt.Sprintf("%d-x%d.jsonl", series, scale))
}

func writeHistories(dir string) {
	for i, s := range allSeries {
		for _, scale := range []int{1, 10} {
			shape := s.shape
			shape.Ops *= scale
			must(0, os.WriteFile(path(dir, i, scale), sample.Lines(sample.Record(shape, s.system())), 0o600))
		}
	}
}

func wholeCommand(thesis, dir string) {
	run := func(file, model string) (took time.Duration, mib int64) {
		took = best(5, func() {
			cmd := exec.Command(thesis, "check", file, "--model", model)
			must(cmd.Output())
			mib = max(mib, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10)
		})
		return took.Round(time.Millisecond), mib
	}
	for i, s := range allSeries {
		small, smallMiB := run(path(dir, i, 1), s.model)
		large, largeMiB := run(path(dir, i, 10), s.model)
		fmt.Printf("check, %s: %d operations %s, %d MiB; %d operations %s, %d MiB: %.1fx the time, %.1fx the memory (aim: at most 12x)\n",
			s.name, s.shape.Ops, small, smallMiB, 10*s.shape.Ops, large, largeMiB, ratio(large, small), ratio(largeMiB, smallMiB))
		if i == 0 {
			decoding := best(2, func() { decode(path(dir, i, 10)) })
			fmt.Printf("check, %s: encoding/json only decodes those in %s: %.1fx as long (aim: at least 1x, and under 500 MiB)\n",
				s.name, decoding.Round(time.Millisecond), ratio(decoding, large))
		}
	}
}

func decode(file string) {
	f := must(os.Open(file))
	defer func() { _ = f.Close() }()
	for dec := json.NewDecoder(bufio.NewReaderSize(f, 1<<16)); ; {
		var r oracle.Record
		err := dec.Decode(&r)
		if errors.Is(err, io.EOF) {
			return
		}
		must(r, err)
	}
}

// patience bounds a run of plain porcupine, whose time is then only a lower bound.
const patience = 10 * time.Second

// processorTime is how much of it some work took, which other work on the host barely moves.
func processorTime(work func()) time.Duration {
	used := func() time.Duration {
		var now unix.Timespec
		must(0, unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now))
		return time.Duration(now.Nano())
	}
	runtime.GC()
	before := used()
	work()
	return used() - before
}

// race times both checkers on operations that are already read, and insists that they agree.
func race(name, model string, ops []*history.Op) (ours, plain time.Duration) {
	var f oracle.Finding
	check, first, step := func() { f = must(register.Check(ops, register.Options{Limits: limits})) }, history.Null, sample.RegisterStep
	switch model {
	case "kv-append":
		check, first, step = func() { f = must(kvappend.Check(ops, limits)) }, "", sample.StringStep
	case "mutex":
		check, first, step = func() { f = must(mutex.Check(ops, limits)) }, "release", sample.MutexStep
	}
	bare, want := sample.Bare(ops), porcupine.Unknown
	ours = processorTime(check)
	plain = processorTime(func() { want = sample.PlainWithin(patience, bare, first, step) })
	switch {
	case want == porcupine.Unknown:
		fmt.Printf("check, %s: plain porcupine was stopped after %s\n", name, patience)
	case want == porcupine.Ok && f.Status != oracle.OK, want == porcupine.Illegal && f.Status != oracle.Violation:
		log.Fatalf("%s: porcupine says %s, and the %s model says %s", name, want, model, f.Status)
	}
	return ours, plain
}

func twentyClients() {
	records := sample.Record(sample.Shape{Ops: 1000, Clients: 20}, &sample.Register{})
	for _, name := range []string{"valid", "with a stale read"} {
		ours, plain := race(name, "register", sample.Ops(sample.Lines(records)))
		fmt.Printf("check, register, 20 clients, 1000 operations, %s: %s of processor time; plain porcupine %s: %.0fx faster (aim: at least 100x)\n",
			name, ours.Round(time.Microsecond), plain.Round(time.Millisecond), ratio(plain, ours))
		middle := records[len(records)/2:]
		middle[slices.IndexFunc(middle, func(r oracle.Record) bool { return r.Type == oracle.Ok && r.F == "read" })].Value = []byte(history.Null)
	}
}

func public(dir string) {
	type total struct {
		files, slower int
		ours, plain   time.Duration
	}
	totals := map[string]*total{"register": {}, "kv-append": {}, "mutex": {}}
	for line := range strings.Lines(string(must(os.ReadFile(filepath.Join(dir, "expected.tsv"))))) {
		row := strings.Split(line, "\t")
		if len(row) < 4 || totals[row[1]] == nil {
			continue
		}
		ours, plain := race(row[0], row[1], sample.Ops(must(os.ReadFile(filepath.Join(dir, row[0])))))
		t := totals[row[1]]
		if t.files, t.ours, t.plain = t.files+1, t.ours+ours, t.plain+plain; ours > plain {
			t.slower++
		}
	}
	for _, model := range []string{"register", "kv-append", "mutex"} {
		t := totals[model]
		fmt.Printf("check, %d public %s histories: %s of processor time, with witnesses; plain porcupine %s without: %.1fx faster, and slower on %d (aim: at least 1x)\n",
			t.files, model, t.ours.Round(time.Millisecond), t.plain.Round(time.Millisecond), ratio(t.plain, t.ours), t.slower)
	}
}
