//go:build linux

// Command check measures thesis check beside plain porcupine and encoding/json.
// Its arguments are the thesis binary and any folders that hold an expected.tsv.
// MODEL, if set, names the only model to measure.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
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
	if len(os.Args) == 4 && os.Args[1] == apart {
		allSeries[must(strconv.Atoi(os.Args[2]))].prepare(os.Args[3])
		return
	}
	if len(os.Args) < 2 {
		log.Fatal("usage: check THESIS [DIR...]")
	}
	dir := must(os.MkdirTemp("", "thesis-bench-"))
	defer func() { _ = os.RemoveAll(dir) }()
	only := os.Getenv("MODEL")
	for i, s := range allSeries {
		if only == "" || only == s.model {
			s.measure(i, os.Args[1], dir)
		}
	}
	if only != "" {
		return
	}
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

func ratio[N time.Duration | int64](a, b N) float64 { return float64(a) / float64(b) }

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
