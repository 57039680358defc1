package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/thesis/thesis/internal/script"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	maxCalls = 1000
	// maxListed is how many calls a reply names. All of them are counted.
	maxListed = 20
)

type execInput struct {
	Program string `json:"program" jsonschema:"the body of a JavaScript function"`
	Seconds uint32 `json:"timeout_seconds,omitempty" jsonschema:"end it after this long, if that is sooner than the server's limit"`
	Seed    uint32 `json:"seed,omitempty" jsonschema:"the seed of Math.random"`
}

// execReply has what thesis knows before what the program says.
type execReply struct {
	OK bool `json:"ok"`
	// Verdicts counts those of all the calls.
	Verdicts map[string]int `json:"verdicts"`
	Calls    []entry        `json:"calls"`
	Note     string         `json:"note,omitempty"`

	End     script.End      `json:"end"`
	Ceiling script.Ceiling  `json:"ceiling,omitempty"`
	Line    int             `json:"line,omitempty"`
	Error   string          `json:"error,omitempty"`
	Read    *query          `json:"read,omitempty"`
	Console []string        `json:"console,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
}

// execution is one program, and the commands that it has run.
type execution struct {
	*server
	progress *progress
	entries  []entry
}

func (s *server) execTool(ctx context.Context, req *sdk.CallToolRequest, in execInput) (any, error) {
	x := &execution{server: s, progress: startProgress(ctx, req)}
	defer x.progress.stop()
	if len(s.programs) == maxPrograms {
		x.progress.tell("waiting for another program to end")
	}
	select {
	case s.programs <- struct{}{}:
		defer func() { <-s.programs }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	limits := script.Limits{Wall: s.Timeout, Compute: s.Compute, Calls: maxCalls, Result: maxValue}
	if in.Seconds > 0 {
		limits.Wall = min(limits.Wall, time.Duration(in.Seconds)*time.Second)
	}
	funcs := map[string]script.Func{"thesis.evidence": x.evidence}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(verbs)), slices.Collect(maps.Keys(forbiddenVerbs))) {
		funcs["thesis."+name] = x.command
	}
	program := script.Program{Name: "program", Source: in.Program, Seed: uint64(in.Seed), Limits: limits, Funcs: funcs}
	return x.reply(script.Run(ctx, program)), nil
}

func (x *execution) evidence(ctx context.Context, call script.Call) (any, error) {
	var q query
	if err := call.Decode(&q); err != nil {
		return nil, err
	} else if slices.Contains(call.Unset(0), "world") {
		return nil, errors.New(`world is undefined, as failed[0] is where none failed: name one, or say "latest"`)
	}
	p, err := x.read(ctx, q, maxValue, 1000)
	if err != nil {
		return nil, withHint(err)
	}
	return p, nil
}

// command runs a verb. Whatever comes of it is on record before the program hears of it.
func (x *execution) command(ctx context.Context, call script.Call) (any, error) {
	name := strings.TrimPrefix(call.Name, "thesis.")
	c, err := x.folder.admit(ctx, name, call)
	if err != nil {
		x.record(entry{Command: name}, err, map[string]any{})
		return nil, withHint(err)
	}
	if c.input != nil {
		defer c.input.Close()
	}
	x.progress.tell(text.Clip("thesis "+c.String(), 300))
	ended := c.run(ctx, x.folder.dir, x.progress.tell)

	answer := map[string]any{}
	for key, value := range ended.document {
		answer[key] = value
	}
	e := entry{Command: text.Clip(c.String(), 200), Run: ended.head.Run}
	delete(answer, "verdict")
	if c.judges || ended.verdict != schema.Pass {
		e.Verdict, answer["verdict"] = ended.verdict.String(), ended.verdict
	}
	if answer["exit_code"] = ended.verdict.ExitCode(); len(ended.head.Reasons) > 0 {
		e.Reason = ended.head.Reasons[0].Code
	}
	if failed := ended.failed(); failed != nil {
		answer["failed"] = failed
	}
	return x.record(e, ended.refused, answer), nil
}

// record numbers a call, and keeps its answer.
func (x *execution) record(e entry, refused error, answer map[string]any) json.RawMessage {
	e.Call = x.answers.number()
	answer["ok"], answer["call"] = refused == nil, e.Call
	if refused != nil {
		answer["error"], e.Refused = withHint(refused).Error(), text.Clip(refused.Error(), 200)
	}
	whole := encode(answer)
	x.answers.keep(e.Call, whole)
	x.answers.enter(e)
	x.entries = append(x.entries, e)
	return whole
}

func (x *execution) reply(o script.Outcome) execReply {
	r := execReply{
		Verdicts: map[string]int{}, Calls: []entry{},
		End: o.End, Ceiling: o.Ceiling, Line: o.Line, Console: o.Console,
	}
	for _, e := range x.entries {
		if e.Verdict != "" {
			r.Verdicts[e.Verdict]++
		}
	}
	r.Calls = append(r.Calls, x.entries[max(len(x.entries)-maxListed, 0):]...)
	switch {
	case len(r.Verdicts) == 0:
		r.Note = "no call gave a verdict, so this program proves nothing about the system"
	case len(x.entries) > maxListed:
		r.Note = fmt.Sprintf(`these are the last %d of %d calls; thesis_evidence {"what": "calls"} has all`, maxListed,
			len(x.entries))
	}
	if o.End != script.Returned {
		r.Error = o.String()
		return r
	}
	result := encode(o.Value)
	if string(result) == "null" {
		const nothing = "it returned nothing: a program is the body of a function, so end it with return"
		r.Note = strings.TrimPrefix(r.Note+"; "+nothing, "; ")
	}
	if len(result) <= maxReply {
		r.OK, r.Result = true, result
		return r
	}
	r.End, r.Ceiling, r.Read = script.Exceeded, script.CeilingResult, new(x.answers.setAside(result))
	r.Error = fmt.Sprintf("the result is %d bytes, and at most %d are sent: "+
		"return less, or page through it by giving read to thesis_evidence", len(result), maxReply)
	return r
}
