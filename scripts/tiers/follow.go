package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"strings"

	"github.com/thesis/thesis/internal/testenv"
)

// event is a line of go test -json.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

// slow is the time, in seconds, from which a test is worth a line.
const slow = 30

// follow runs go test and logs its events. It prints each failure's output and each package's time.
func follow(cmd *exec.Cmd, tier testenv.Tier, log *testLog, out io.Writer) error {
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return err
	}
	output := map[test]string{}
	for lines := bufio.NewReader(pipe); ; {
		line, err := lines.ReadBytes('\n')
		var e event
		if json.Unmarshal(line, &e) != nil {
			e = event{Action: "build-output", Output: string(line)}
		}
		if action, detail := report(e, output, out); action != "" {
			log.add(entry{tier, action, test{e.Package, e.Test}, detail})
		}
		// One sync serves all the events that came together.
		if lines.Buffered() == 0 {
			log.sync()
		}
		if err != nil {
			break
		}
	}
	if err := cmd.Wait(); err != nil {
		log.add(entry{tier, failed, test{pkg: "go test"}, err.Error()})
	}
	log.sync()
	return log.err
}

// report prints what an event calls for, and returns what to log of it. output holds what unfinished tests have said.
func report(e event, output map[test]string, out io.Writer) (action, detail string) {
	t := test{e.Package, e.Test}
	switch e.Action {
	case "output":
		output[t] += e.Output
	case "build-output":
		fmt.Fprint(out, e.Output)
	case "start", "run", "cont":
		return started, ""
	case "pause":
		return waiting, ""
	case "pass":
		delete(output, t)
		if t.name == "" || e.Elapsed >= slow {
			fmt.Fprintf(out, "ok  \t%s\t%.1fs\n", t, e.Elapsed)
		}
		return passed, fmt.Sprintf("%.1fs", e.Elapsed)
	case "fail":
		for other, text := range output {
			// Tests that a panic or a timeout cut off have no result but their package's.
			if other == t || t.name == "" && other.pkg == t.pkg {
				fmt.Fprint(out, text)
				delete(output, other)
			}
		}
		return failed, ""
	case "skip":
		said := output[t]
		delete(output, t)
		if tier := lineAfter(said, testenv.LeftTo); tier != "" {
			return left, tier
		}
		return skipped, lineAfter(said, testenv.NotProven)
	}
	return "", ""
}

func lineAfter(text, marker string) string {
	_, rest, _ := strings.Cut(text, marker)
	line, _, _ := strings.Cut(rest, "\n")
	return line
}
