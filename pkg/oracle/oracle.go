// Package oracle holds all that someone writing an oracle needs: the records of
// a world and the protocol. An oracle reads one Request on stdin, writes one
// Finding on stdout and exits 0, whatever it found. Anything else is no answer.
package oracle

import (
	"encoding/json"
	"fmt"
	"io"
)

// The schemas of the two messages. Fields are only ever added within a version.
const (
	RequestSchema = "thesis.oracle-request/1"
	FindingSchema = "thesis.oracle-finding/1"
)

// Request names the files of one world. They are uncompressed and read-only.
type Request struct {
	Schema string `json:"schema"`
	// Oracle is the name under which the project declares the oracle.
	Oracle  string `json:"oracle"`
	World   string `json:"world,omitempty"`
	History string `json:"history"`
	Events  string `json:"events,omitempty"`
	Logs    []Log  `json:"logs,omitempty"`
	// Complete is false when the files hold only the start of a world. What
	// they show may then be a violation, but what they lack may not.
	Complete bool `json:"complete"`
	// Options is an object whose meaning is the oracle's own.
	Options json.RawMessage `json:"options,omitempty"`
}

// Log names the output of one service.
type Log struct {
	Service string `json:"service"`
	Path    string `json:"path"`
	// From is the offset of the first byte that counts. Earlier bytes come from
	// attempts to boot that the service's restart policy allowed to fail.
	From int64 `json:"from,omitempty"`
}

// Status is an oracle's answer.
type Status string

// The answers. Only OK counts towards a PASS, and only Violation makes a FAIL.
const (
	OK        Status = "ok"
	Violation Status = "violation"
	// Unknown means that the evidence does not decide the question.
	Unknown Status = "unknown"
	// Limit means that the oracle gave up at a bound on steps or memory.
	Limit Status = "limit"
	// Invalid means that the request or a file it names is malformed.
	Invalid Status = "invalid"
)

// Finding is what an oracle concluded.
type Finding struct {
	Schema string `json:"schema"`
	Status Status `json:"status"`
	// Class names the kind of a violation, such as "stale-read". With the
	// oracle's name it identifies a bug, so it holds no key, node or value.
	Class string `json:"class,omitempty"`
	// Message says in a sentence or two what was found.
	Message string `json:"message,omitempty"`
	// Checked counts what was examined, so that "nothing was wrong" can be told
	// from "nothing was looked at".
	Checked int64 `json:"checked,omitempty"`
	// Witness is required of a violation.
	Witness *Witness `json:"witness,omitempty"`
	// Others are the further classes of violation that the evidence has, one entry for each.
	Others []Anomaly `json:"others,omitempty"`
	// Certificate is the linearization that was found: the Invoke position of
	// every ok operation and of each info operation that took effect. Only the
	// order among operations on one key matters.
	Certificate []int64 `json:"certificate,omitempty"`
	// Tolerated names what the oracle met and took for no violation, so that a PASS hides nothing.
	Tolerated []Note `json:"tolerated,omitempty"`
}

// Anomaly is one class of violation, with its own witness.
type Anomaly struct {
	Class   string   `json:"class"`
	Message string   `json:"message"`
	Witness *Witness `json:"witness"`
}

// Note tells of one kind of thing that was seen, and is no violation.
type Note struct {
	// Kind names it for programs, such as "duplicates", and holds no key, node or value.
	Kind string `json:"kind"`
	// Count says how often it was seen or, of a wait, how many milliseconds it took.
	Count int64 `json:"count,omitempty"`
	// Text says it for people, in a sentence that has the count and an example.
	Text string `json:"text"`
}

// Witness is the least evidence that shows a violation. Every entry must be in
// the world's files, and there must be at least one.
type Witness struct {
	Ops    []Op      `json:"ops,omitempty"`
	Events []Event   `json:"events,omitempty"`
	Lines  []LogLine `json:"lines,omitempty"`
	// Steps explain, a sentence each, why the entries cannot all be true.
	Steps []Step `json:"steps,omitempty"`
}

// LogLine is a line of a service's log, counted from 1.
type LogLine struct {
	Service string `json:"service"`
	Line    int64  `json:"line"`
	Text    string `json:"text"`
}

// Step is one sentence of an explanation.
type Step struct {
	Text string `json:"text"`
	// Edge is set when the sentence orders two of the witness's operations.
	Edge *Edge `json:"edge,omitempty"`
}

// Edge says that one operation must precede another. Both are named by Invoke.
type Edge struct {
	From int64  `json:"from"`
	To   int64  `json:"to"`
	Kind string `json:"kind"`
}

// Serve answers one request with judge. It is the whole main of an oracle in Go.
func Serve(in io.Reader, out io.Writer, judge func(Request) Finding) error {
	var req Request
	if err := json.NewDecoder(in).Decode(&req); err != nil {
		return fmt.Errorf("reading the request: %w", err)
	}
	if req.Schema != RequestSchema {
		return fmt.Errorf("the request has schema %q, and this oracle reads %q", req.Schema, RequestSchema)
	}
	finding := judge(req)
	finding.Schema = FindingSchema
	return json.NewEncoder(out).Encode(finding)
}
