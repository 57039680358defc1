// Command report measures the reports of a large world and of a long search.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/testenv/browser"
	"github.com/thesis/thesis/internal/testenv/forge"
	"github.com/thesis/thesis/pkg/schema"
)

// The aims: a page's bytes, and the time for anything that a reader does on it.
const (
	mostBytes = 5_000_000
	mostWait  = time.Second
)

func main() {
	if err := bench(os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func bench(thesis string) error {
	dir, err := os.MkdirTemp("", "thesis-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	b, err := browser.Start(context.Background(), "chromium")
	if err != nil {
		return err
	}
	defer b.Close()
	if err := b.Call("Performance.enable", map[string]any{"timeDomain": "threadTicks"}, nil); err != nil {
		return err
	}
	fmt.Println("one world of 1,000,000 operations, with 3 logs of 80 MB")
	large := measure(thesis, dir, b, forge.Busy(1_000_000, 1_000_000))
	fmt.Println("300 failing worlds of 3,000 operations, each with 3 logs of 800 kB")
	return errors.Join(large, measure(thesis, dir, b, slices.Repeat([]forge.World{forge.Busy(3000, 10_000)}, 300)...))
}

func measure(thesis, dir string, b *browser.Browser, worlds ...forge.World) error {
	id, err := forge.Seal(dir, schema.Run{}, worlds...)
	if err != nil {
		return err
	}
	file := filepath.Join(dir, id+".html")
	cmd, began := exec.Command(thesis, "-C", dir, "report", id, "-o", file), time.Now()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	fmt.Printf("  %.2f MB (aim: under 5), verified and written in %.1f s (%.1f s of CPU)\n", float64(info.Size())/1e6,
		time.Since(began).Seconds(), (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
	var missed error
	if info.Size() >= mostBytes {
		missed = errors.New("the page is too large")
	}
	var used time.Duration
	for _, step := range []struct {
		name, done string
		do         func() error
	}{
		{"open, with the logs unpacked", `document.querySelector(".row")`, func() error { return b.Open(file) }},
		{"click from the witness to the log", `document.activeElement.matches(".row.witness")`, func() error { return b.Click(".finding svg a") }},
		{"one key of a search", `/match/.test(document.querySelector(".world[open] .status").textContent)`, func() error { return b.Press("/", "7") }},
	} {
		began := time.Now()
		if err := errors.Join(step.do(), b.Until(step.done), b.Eval("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))", nil)); err != nil {
			return err
		}
		took, before := time.Since(began), used
		if used, err = pageCPU(b); err != nil {
			return err
		}
		fmt.Printf("  %s: %d ms (aim: under %d), with %d ms of the page's CPU\n", step.name, took.Milliseconds(), mostWait.Milliseconds(), (used - before).Milliseconds())
		if took >= mostWait {
			missed = errors.Join(missed, fmt.Errorf("%s missed its aim", step.name))
		}
	}
	return missed
}

// pageCPU is the time for which the page's main thread has worked since the page was opened.
func pageCPU(b *browser.Browser) (time.Duration, error) {
	var answer struct {
		Metrics []struct {
			Name  string
			Value float64
		}
	}
	err := b.Call("Performance.getMetrics", nil, &answer)
	for _, m := range answer.Metrics {
		if m.Name == "TaskDuration" {
			return time.Duration(m.Value * float64(time.Second)), nil
		}
	}
	return 0, errors.Join(errors.New("the browser did not tell its TaskDuration"), err)
}
