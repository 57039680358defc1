package judge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/stall"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// The most that an oracle may print.
const (
	maxAnswer = 256 << 20
	maxStderr = 1 << 20
)

// Call is one question to one oracle.
type Call struct {
	Command []string
	// Dir is its working folder.
	Dir     string
	Request oracle.Request
	// Timeout, if set, bounds the wait.
	Timeout time.Duration
}

// Answer is what an oracle did.
type Answer struct {
	Stdout, Stderr []byte
	// ExitStatus is -1 if it did not start, or was ended by a signal.
	ExitStatus int
	// Finding is well formed, unless Err is set. Its witness has not been confirmed.
	Finding oracle.Finding
	// Err is a schema.Reason that says why there is no finding.
	Err error
}

// Ask runs an oracle. It inherits PATH, to find an interpreter, and no other variable.
func Ask(ctx context.Context, call Call) Answer {
	name := call.Request.Oracle
	call.Request.Schema = oracle.RequestSchema
	request, err := json.Marshal(call.Request)
	if err != nil {
		return Answer{ExitStatus: -1, Err: schema.ReasonOf(err, schema.InternalError)}
	}
	if call.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = stall.WithTimeout(ctx, call.Timeout,
			schema.OracleTimeout.Reason("the oracle %s gave no answer in %s", name, call.Timeout))
		defer cancel()
	}
	stdout, stderr := &child.Buffer{Limit: maxAnswer}, &child.Buffer{Limit: maxStderr}
	cmd := exec.CommandContext(ctx, call.Command[0], call.Command[1:]...)
	cmd.Dir, cmd.Env = call.Dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "PYTHONDONTWRITEBYTECODE=1"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(append(request, '\n')), stdout, stderr
	status, err := child.RunTree(cmd)

	a := Answer{Stdout: stdout.Bytes(), Stderr: stderr.Bytes(), ExitStatus: status}
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	switch {
	case err != nil && ctx.Err() != nil:
		a.Err = schema.ReasonOf(context.Cause(ctx), schema.RunInterrupted)
	case stdout.Overflowed():
		a.Err = schema.OracleMalformed.Reason("the oracle %s printed more than %d MiB", name, maxAnswer>>20)
	case err != nil:
		a.Err = schema.OracleCrashed.Reason("the oracle %s failed: %v%s", name, err, lastLine(a.Stderr))
	default:
		if a.Finding, err = parseFinding(a.Stdout); err != nil {
			a.Finding, a.Err = oracle.Finding{}, schema.OracleMalformed.Reason("the oracle %s answered %.200q: %v", name, a.Stdout, err)
		}
	}
	return a
}

func lastLine(text []byte) string {
	trimmed := strings.TrimSpace(string(text))
	if trimmed == "" {
		return ""
	}
	return fmt.Sprintf(": %.200s", trimmed[strings.LastIndexByte(trimmed, '\n')+1:])
}

// Undecided returns why an answer is neither "ok" nor a violation, or nil if it is one of them.
func (a Answer) Undecided(name string) error {
	switch {
	case a.Err != nil:
		return a.Err
	case a.Finding.Status == oracle.OK || a.Finding.Status == oracle.Violation:
		return nil
	case a.Finding.Status == oracle.Limit:
		return schema.OracleLimit.Reason("the oracle %s reached a limit: %.500s", name, a.Finding.Message)
	}
	return schema.OracleUnknown.Reason("the oracle %s answered %s: %.500s", name, a.Finding.Status, a.Finding.Message)
}
