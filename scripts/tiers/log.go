package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/testenv"
)

// What can be logged of a test.
const (
	started = "started"
	waiting = "waiting" // for its turn among the parallel tests
	passed  = "passed"
	failed  = "failed"
	skipped = "skipped" // the detail is what it lacks
	left    = "left"    // the detail is the tier that must run it
)

// test is a test, a subtest or, with no name, a whole package.
type test struct{ pkg, name string }

func (t test) String() string {
	return strings.TrimSpace(strings.TrimPrefix(t.pkg, "github.com/thesis/thesis/") + " " + t.name)
}

// entry is a line of the log. On disk the time comes first, and tabs part the fields.
type entry struct {
	tier   testenv.Tier
	action string
	test
	detail string
}

// testLog is the record of a run, on a disk so that it outlasts a restart of the host.
type testLog struct {
	file  *os.File
	last  map[test]entry
	dirty bool
	err   error
}

// openLog reads the log at path and appends to it. With no path it starts one in /var/tmp, which is no tmpfs.
func openLog(path string) (*testLog, error) {
	if path == "" {
		path = fmt.Sprintf("/var/tmp/thesis-tests-%s-%d.log", time.Now().Format("20060102-150405"), os.Getpid())
	}
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(file)
	log := &testLog{file: file, last: map[test]entry{}}
	for _, e := range parse(string(text)) {
		log.note(e)
	}
	return log, err
}

// parse passes over lines of another shape, such as the steps that .ci/run adds.
func parse(text string) (entries []entry) {
	for line := range strings.Lines(text) {
		if f := strings.SplitN(strings.TrimSuffix(line, "\n"), "\t", 6); len(f) == 6 {
			entries = append(entries, entry{testenv.Tier(f[1]), f[2], test{f[3], f[4]}, f[5]})
		}
	}
	return entries
}

// note keeps a failure for good: a later tier runs a test again for its other subtests.
func (l *testLog) note(e entry) {
	if l.last[e.test].action != failed {
		l.last[e.test] = e
	}
}

func (l *testLog) add(e entry) {
	l.note(e)
	now := time.Now().Format(time.TimeOnly)
	_, err := fmt.Fprintln(l.file, strings.Join([]string{now, string(e.tier), e.action, e.pkg, e.name, e.detail}, "\t"))
	l.dirty, l.err = true, cmp.Or(l.err, err)
}

func (l *testLog) sync() {
	if l.dirty {
		l.dirty, l.err = false, cmp.Or(l.err, l.file.Sync())
	}
}

func sorted(last map[test]entry) []entry {
	return slices.SortedFunc(maps.Values(last), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.pkg, b.pkg), cmp.Compare(a.name, b.name))
	})
}

// leftTo returns the -run pattern and the packages of the tests that wait for a tier.
func (l *testLog) leftTo(tier testenv.Tier) (pattern string, packages []string) {
	var names []string
	for _, e := range sorted(l.last) {
		if e.action == left && e.detail == string(tier) {
			packages = append(packages, e.pkg)
			names = append(names, "^"+strings.ReplaceAll(regexp.QuoteMeta(e.name), "/", "$/^")+"$")
		}
	}
	return strings.Join(names, "|"), slices.Compact(packages)
}

// printRunning lists what a log shows to have started and not ended.
func printRunning(path string, out io.Writer) error {
	text, err := os.ReadFile(path)
	last := map[test]entry{}
	for _, e := range parse(string(text)) {
		last[e.test] = e
	}
	for _, e := range sorted(last) {
		if e.action == started {
			fmt.Fprintf(out, "%s\t%s\n", e.tier, e.test)
		}
	}
	return err
}
