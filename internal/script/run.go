package script

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/stall"
)

// order is the first thing that the engine reads. The answers to its calls follow.
type order struct {
	Name, Source     string
	Seed             uint64
	Limits           Limits
	Funcs            []string
	Values           map[string]json.RawMessage
	Whole, OnlyCheck bool
}

// report is what the engine writes; one field is set.
type report struct {
	Call    *Call        `json:",omitempty"`
	Console *string      `json:",omitempty"`
	Latched *Outcome     `json:",omitempty"` // a failed assertion, which stands whatever follows
	Syntax  *SyntaxError `json:",omitempty"`
	Ended   *Outcome     `json:",omitempty"`
}

// Run runs a program to its end. When it returns, the program's process is gone and no Func is running.
func Run(ctx context.Context, p Program) Outcome { return converse(ctx, p, false) }

var errWall = errors.New("the program's time is up")

func converse(ctx context.Context, p Program, onlyCheck bool) Outcome {
	if len(p.Source) > MaxSource {
		return unreadable(&SyntaxError{p.Name, 1, 1, errLong.Error()})
	}
	p.Limits = p.Limits.Filled()
	if p.Limits.Wall > 0 {
		var cancel context.CancelFunc
		ctx, cancel = stall.WithTimeout(ctx, p.Limits.Wall, errWall)
		defer cancel()
	}
	funcs := slices.Sorted(maps.Keys(p.Funcs))
	first := order{p.Name, p.Source, p.Seed, p.Limits, funcs, map[string]json.RawMessage{}, p.Whole, onlyCheck}
	for name, value := range p.Values {
		var err error
		if first.Values[name], err = json.Marshal(value); err != nil {
			return Outcome{End: Broken, Message: fmt.Sprintf("the value of %s: %v", name, err)}
		}
	}
	engine, err := start(ctx)
	if err != nil {
		return Outcome{End: Broken, Message: err.Error()}
	}
	defer engine.stop()
	c := conversation{Program: p, engine: engine}
	engine.send(first)
	outcome := c.follow(ctx)
	if c.latched != nil && outcome.End != Asserted {
		outcome = *c.latched
	}
	outcome.Calls, outcome.Console = c.calls, c.console
	return outcome
}

func unreadable(err *SyntaxError) Outcome {
	return Outcome{End: Threw, Message: "SyntaxError: " + err.Message, Line: err.Line, Err: err}
}

// conversation is the parent's side of one program.
type conversation struct {
	Program
	engine  *process
	calls   int
	console []string
	latched *Outcome
}

// follow answers the engine until the program has ended.
func (c *conversation) follow(ctx context.Context) Outcome {
	for {
		var r report
		if err := c.engine.reports.Decode(&r); err != nil {
			return c.unfinished(ctx)
		}
		switch {
		case r.Console != nil:
			c.console = append(c.console, *r.Console)
		case r.Latched != nil:
			c.latched = r.Latched
		case r.Syntax != nil:
			return unreadable(r.Syntax)
		case r.Ended != nil:
			return *r.Ended
		case r.Call != nil && c.latched != nil:
			return *c.latched
		case r.Call != nil:
			if outcome, ended := c.answer(ctx, *r.Call); ended {
				outcome.Line = r.Call.Line
				return outcome
			}
		}
	}
}

// answer makes one call, unless the program ends there.
func (c *conversation) answer(ctx context.Context, call Call) (_ Outcome, ended bool) {
	if ctx.Err() != nil {
		return c.unfinished(ctx), true
	}
	if c.calls == c.Limits.Calls {
		return c.Limits.exceeded(CeilingCalls), true
	}
	c.calls++
	value, err := c.Funcs[call.Name](ctx, call)
	// A call that was cut short must not reach the program as a refusal to branch on.
	if ctx.Err() != nil {
		return c.unfinished(ctx), true
	}
	if abort, ok := errors.AsType[aborted](err); ok {
		return Outcome{End: Aborted, Message: fmt.Sprint(abort.error), Err: abort.error}, true
	}
	if err != nil {
		value = refusal{Error: err.Error()}
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return Outcome{End: Broken, Message: fmt.Sprintf("the answer of %s: %v", call.Name, err)}, true
	}
	c.engine.send(json.RawMessage(encoded))
	return Outcome{}, false
}

// unfinished explains an engine that did not say how the program ended.
func (c *conversation) unfinished(ctx context.Context) Outcome {
	c.engine.stop()
	lastWords, state := string(c.engine.stderr.Bytes()), c.engine.cmd.ProcessState
	switch {
	case errors.Is(context.Cause(ctx), errWall):
		return c.Limits.exceeded(CeilingWall)
	case ctx.Err() != nil:
		return Outcome{End: Cancelled, Message: context.Cause(ctx).Error()}
	case strings.Contains(lastWords, "goroutine stack exceeds"):
		return c.Limits.exceeded(CeilingStack)
	case strings.Contains(lastWords, "out of memory"), strings.Contains(lastWords, "cannot allocate memory"):
		return c.Limits.exceeded(CeilingMemory)
	case state != nil && state.UserTime()+state.SystemTime() > c.Limits.Compute:
		return c.Limits.exceeded(CeilingCompute)
	}
	message := fmt.Sprintf("its process ended (%v) %.300s", c.engine.err, lastWords)
	return Outcome{End: Broken, Message: strings.TrimSpace(message)}
}

// process is a running engine.
type process struct {
	cmd     *exec.Cmd
	orders  *json.Encoder
	reports *json.Decoder
	stop    func() // ends it and waits; only then may stderr and err be read
	stderr  child.Buffer
	err     error
}

// send ignores a dead engine, which the next read of its reports finds.
func (p *process) send(v any) { _ = p.orders.Encode(v) }

func start(ctx context.Context) (*process, error) {
	stdin, orders, inErr := os.Pipe()
	reports, stdout, outErr := os.Pipe()
	if err := errors.Join(inErr, outErr); err != nil {
		closeAll(stdin, orders, reports, stdout)
		return nil, err
	}
	ctx, kill := context.WithCancel(ctx)
	p := &process{cmd: child.Self(ctx, Engine.Name), orders: json.NewEncoder(orders), reports: json.NewDecoder(reports)}
	p.stderr.Limit = 4096
	// Two threads: the program's, and the one that watches it.
	p.cmd.Env = []string{"GOMAXPROCS=2", "GOTRACEBACK=none"}
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = stdin, stdout, &p.stderr
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		p.err = child.Run(p.cmd)
		closeAll(stdin, stdout)
	}()
	p.stop = func() {
		kill()
		<-gone
		closeAll(orders, reports)
	}
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
