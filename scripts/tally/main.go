// Command tally reads `go test -json`. It prints each failure's output and each
// package's time, then what was NOT PROVEN, then the counts.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
)

type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

// slow is the time, in seconds, from which a test is worth a line.
const slow = 30

func main() {
	if !tally(os.Stdin, os.Stdout, os.Getenv("THESIS_REQUIRE") == "all") {
		os.Exit(1)
	}
}

// tally reports whether some test ran and none failed. If strict, none may be skipped either.
func tally(in io.Reader, out io.Writer, strict bool) bool {
	output := map[string]string{}
	var unproven []string
	passed, failed, broken := 0, 0, false
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, 1<<26)
	for lines.Scan() {
		var e event
		if json.Unmarshal(lines.Bytes(), &e) != nil {
			e = event{Action: "build-output", Output: lines.Text() + "\n"}
		}
		name := strings.TrimSpace(e.Package + " " + e.Test)
		switch {
		case e.Action == "output":
			output[name] += e.Output
			continue
		case e.Action == "build-output":
			fmt.Fprint(out, e.Output)
		case e.Action == "fail" && e.Test == "":
			broken = true
			// Tests that a panic or a timeout cut off have no result of their own.
			for other, text := range output {
				if e.Package != "" && strings.HasPrefix(other+" ", name+" ") {
					fmt.Fprint(out, text)
				}
			}
		case e.Action == "fail":
			failed++
			fmt.Fprint(out, output[name])
		case e.Action == "skip" && e.Test != "":
			_, why, _ := strings.Cut(output[name], "NOT PROVEN: ")
			why, _, _ = strings.Cut(why, "\n")
			unproven = append(unproven, name+": "+why)
		case e.Action == "pass":
			if e.Test != "" {
				passed++
			}
			if e.Test == "" || e.Elapsed >= slow {
				fmt.Fprintf(out, "ok  \t%s\t%.1fs\n", name, e.Elapsed)
			}
		default:
			continue
		}
		delete(output, name)
	}
	for _, line := range unproven {
		fmt.Fprintln(out, "NOT PROVEN", line)
	}
	fmt.Fprintf(out, "%d passed, %d failed, %d skipped\n", passed, failed, len(unproven))
	return passed > 0 && failed == 0 && !broken && lines.Err() == nil && (!strict || len(unproven) == 0)
}
