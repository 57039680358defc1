package mcp

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// sealTime is how long an interrupted command has to tear down and seal.
	sealTime    = 2 * time.Minute
	maxDocument = 32 << 20
	// askAPerson replaces the command line's advice on a drift, which is to lock again.
	askAPerson = "put the test back as it was, or ask a person to approve it"
)

// ending is what a command printed, and how it exited.
type ending struct {
	verdict schema.Verdict
	// document is nil if the command did not print a whole one.
	document map[string]json.RawMessage
	head     struct {
		Schema  string
		Reasons []schema.Reason
		runDocument
		Regressions []runDocument
	}
	// refused says why the command could not do its work.
	refused error
}

// runDocument is the part of a document that tells of one run.
type runDocument struct {
	Run    string
	Worlds json.RawMessage
}

// run runs this same program on the project, and passes on each line of its progress.
func (c command) run(ctx context.Context, dir string, tell func(string)) ending {
	stdout, stderr := &child.Buffer{Limit: maxDocument}, &lines{tell: tell}
	path, err := self()
	if err != nil {
		return ending{refused: err}
	}
	cmd := exec.CommandContext(ctx, path, c.args()...)
	cmd.Args[0], cmd.Dir, cmd.Stdout, cmd.Stderr = "thesis", dir, stdout, stderr
	if c.input != nil {
		cmd.Stdin = c.input
	}
	cmd.SysProcAttr, cmd.WaitDelay = tied(), sealTime
	cmd.Cancel = func() error {
		if cmd.Process.Signal(syscall.SIGTERM) == nil {
			return nil
		}
		return cmd.Process.Kill()
	}
	wait, err := child.Start(cmd)
	if err != nil {
		return ending{refused: fmt.Errorf("starting thesis %s: %w", c.verb, err)}
	}
	_ = wait() // the state says more
	return conclude(cmd.ProcessState, stdout, stderr.last)
}

// conclude believes a PASS only if the exit code and a whole document agree on it.
func conclude(state *os.ProcessState, stdout *child.Buffer, lastLine string) (e ending) {
	for _, v := range []schema.Verdict{
		schema.Pass, schema.Fail, schema.BudgetExhausted, schema.OracleDrift, schema.ConfigError,
	} {
		if v.ExitCode() == state.ExitCode() {
			e.verdict = v
		}
	}
	switch {
	case stdout.Overflowed():
		e.refused = fmt.Errorf("its answer is more than %d MiB: read the run as evidence", maxDocument>>20)
	case json.Unmarshal(stdout.Bytes(), &e.document) != nil, json.Unmarshal(stdout.Bytes(), &e.head) != nil,
		e.head.Schema == "":
		e.refused = fmt.Errorf("it ended with no answer (%s): %s", state, lastLine)
	case e.document["exit_code"] != nil && string(e.document["exit_code"]) != fmt.Sprint(state.ExitCode()):
		e.refused = fmt.Errorf("it answered %s, and then ended (%s)", e.document["exit_code"], state)
	default:
		if e.head.Schema == schema.ErrorSchema && len(e.head.Reasons) > 0 {
			if e.verdict == schema.OracleDrift {
				e.head.Reasons[0].Hint = askAPerson
				e.document["reasons"] = encode(e.head.Reasons)
			}
			e.refused = e.head.Reasons[0]
		}
		return e
	}
	if e.document = nil; e.verdict != schema.Fail {
		e.verdict = schema.Inconclusive
	}
	return e
}

// failed names the worlds that FAILed in the command's runs, if it made any.
func (e ending) failed() (names []string) {
	for _, p := range append([]runDocument{e.head.runDocument}, e.head.Regressions...) {
		var worlds []schema.Outcome
		if p.Run == "" || json.Unmarshal(p.Worlds, &worlds) != nil {
			continue
		}
		names = append([]string{}, names...)
		for _, w := range worlds {
			if w.Verdict == schema.Fail {
				names = append(names, p.Run+"/"+w.Name)
			}
		}
	}
	return names
}

// lines tells of each line that is written to it.
type lines struct {
	tell func(string)
	open []byte
	last string
}

func (l *lines) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		piece, whole := bytes.CutSuffix(piece, []byte("\n"))
		l.open = append(l.open, piece[:min(len(piece), maxValue-len(l.open))]...)
		if whole {
			l.last, l.open = cmp.Or(text.Clip(string(l.open), 300), l.last), l.open[:0]
			l.tell(l.last)
		}
	}
	return len(p), nil
}
