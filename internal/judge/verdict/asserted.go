package verdict

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"

	"github.com/thesis/thesis/internal/oracle/assertions/sdk"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Asserted is a count of a world's assertion lines.
type Asserted struct {
	// Bytes is the size of the logs of whole lines, and Lines counts the assertion lines in them.
	Bytes, Lines int64
	// Properties has one entry for each name and kind, up to the cap, past which TooMany is set.
	Properties []schema.Property
	TooMany    bool
	// Flawed counts the lines that keep the world from a PASS, and Complaint tells of the first.
	Flawed    int64
	Complaint string
	// Torn counts the other unfinished lines, and FirstTorn is the first of them.
	Torn      int64
	FirstTorn sdk.Line
	// AboutTheBuild counts the lines in which the Go SDK says that it was built without cgo.
	AboutTheBuild int64

	places map[schema.Property]int
	// killed holds the services that ended in the middle of the world.
	killed map[string]bool
	// ofGo holds the logs that the Go SDK wrote to, and declaring those in which an assertion is declared.
	ofGo, declaring map[string]bool
}

// NewAsserted begins the count for a world, whose logs of whole lines have some size.
func NewAsserted(events []oracle.Event, size int64) *Asserted {
	a := &Asserted{
		Bytes: size, places: map[schema.Property]int{}, killed: map[string]bool{},
		ofGo: map[string]bool{}, declaring: map[string]bool{},
	}
	for _, e := range events {
		if e.Exit != nil && e.Exit.Cause != oracle.CauseJob && e.Exit.Cause != schema.CauseRestart {
			a.killed[e.Service] = true
		}
	}
	return a
}

// Add counts a line.
func (a *Asserted) Add(l sdk.Line) {
	if l.Undecided && !a.killed[sdk.Writer(l.Log)] {
		l.Flaw = errors.New("was never finished, though its writer was not seen to be killed")
	}
	switch {
	case l.Flaw != nil:
		if a.Flawed++; a.Flawed == 1 {
			a.Complaint = l.Complaint()
		}
	case l.Torn():
		if a.Torn++; a.Torn == 1 {
			a.FirstTorn = l
		}
	}
	switch {
	case l.Assertion == nil:
		a.ofGo[l.Log] = a.ofGo[l.Log] || announcesGo(l.Raw)
	case l.AboutTheBuild():
		a.AboutTheBuild++
	default:
		a.Lines++
		a.declaring[l.Log] = a.declaring[l.Log] || !l.Hit
		a.count(l.Assertion)
	}
}

// announcesGo reports whether a line is the one with which the Go SDK begins.
func announcesGo(line []byte) bool {
	var said struct {
		SDK struct{ Language struct{ Name string } } `json:"antithesis_sdk"`
	}
	return bytes.Contains(line, []byte("antithesis_sdk")) && json.Unmarshal(line, &said) == nil &&
		said.SDK.Language.Name == "Go"
}

// uninstrumented lists, sorted, the writers that use the Go SDK and declared no assertion.
func (a *Asserted) uninstrumented() (writers []string) {
	for log, isGo := range a.ofGo {
		if isGo && !a.declaring[log] {
			writers = append(writers, sdk.Writer(log))
		}
	}
	slices.Sort(writers)
	return writers
}

func (a *Asserted) count(line *sdk.Assertion) {
	var held, broken int64
	switch {
	case line.Kind == sdk.Unreachable && line.Hit:
		broken = 1
	case line.Kind == sdk.Unreachable, line.Hit && (line.Condition || line.Kind == sdk.Reachable):
		held = 1
	case line.Hit:
		broken = 1
	}
	failed := broken > 0 && line.Kind != sdk.Sometimes
	key := schema.Property{Source: schema.AssertionsOracle, Name: sdk.Name(line.Message), Kind: string(line.Kind)}
	at, seen := a.places[key]
	if !seen {
		// Past the cap, room is left for as many failures as the oracle reports.
		a.TooMany = len(a.places) >= sdk.MaxDistinct
		if a.TooMany && !failed || len(a.places) >= 2*sdk.MaxDistinct {
			return
		}
		at = len(a.Properties)
		a.places[key], a.Properties = at, append(a.Properties, key)
	}
	p := &a.Properties[at]
	switch p.Held, p.Broken = p.Held+held, p.Broken+broken; {
	case p.Broken > 0 && line.Kind != sdk.Sometimes:
		p.Status = schema.PropertyBroken
	case p.Held > 0:
		p.Status = schema.PropertyHeld
	default:
		p.Status = schema.PropertyUnreached
	}
}

// Flaw returns why the lines cannot all be judged, or nil.
func (a *Asserted) Flaw() error {
	switch {
	case a.Flawed == 1:
		return schema.AssertionsMalformed.Reason("%s", a.Complaint)
	case a.Flawed > 1:
		return schema.AssertionsMalformed.Reason("%s; %d lines in all cannot be judged", a.Complaint, a.Flawed)
	case a.TooMany:
		return schema.AssertionsTooMany.Reason("the world has more than %d different assertions", sdk.MaxDistinct)
	}
	return nil
}
