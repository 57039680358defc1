package schema

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/thesis/thesis/pkg/oracle"
)

// Code says why an outcome is neither PASS nor FAIL. The set is closed: see Codes.
type Code string

// CodeInfo documents a Code.
type CodeInfo struct {
	Code    Code
	Verdict Verdict
	Meaning string
	// Hint says what to try.
	Hint string
}

var codes = map[Code]CodeInfo{}

func define(code Code, verdict Verdict, meaning, hint string) Code {
	codes[code] = CodeInfo{code, verdict, meaning, hint}
	return code
}

// Codes lists every code, sorted.
func Codes() []CodeInfo {
	all := make([]CodeInfo, 0, len(codes))
	for _, info := range codes {
		all = append(all, info)
	}
	slices.SortFunc(all, func(a, b CodeInfo) int { return strings.Compare(string(a.Code), string(b.Code)) })
	return all
}

// Known reports whether c is in the set.
func (c Code) Known() bool { _, ok := codes[c]; return ok }

// Verdict is what an outcome with this code is: Inconclusive if c is unknown.
func (c Code) Verdict() Verdict { return codes[c].Verdict }

// Reason returns a reason with this code and the code's usual hint.
func (c Code) Reason(format string, args ...any) Reason {
	return Reason{Code: c, Message: fmt.Sprintf(format, args...), Hint: codes[c].Hint}
}

// Reason is a code, a sentence, and what to try. It is also the error by which
// any package chooses a command's exit code.
type Reason struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
	Hint    string `json:"hint"`
	// Node and Fault name the service and the kind of fault concerned, if any.
	Node  string `json:"node,omitempty"`
	Fault string `json:"fault,omitempty"`
	// LogTail is the end of Node's log.
	LogTail []string `json:"log_tail,omitempty"`
}

func (r Reason) Error() string { return r.Message }

// Try returns r with a more exact hint.
func (r Reason) Try(format string, args ...any) Reason {
	r.Hint = fmt.Sprintf(format, args...)
	return r
}

// At returns r as concerning one service.
func (r Reason) At(service string) Reason {
	r.Node = service
	return r
}

// Event returns r as a world's events hold it.
func (r Reason) Event() oracle.Event {
	return oracle.Event{Type: oracle.EventProblem, Code: string(r.Code), Message: r.Message, Hint: r.Hint, Service: r.Node, Kind: r.Fault}
}

// ReasonOf returns the Reason that err wraps, with all of err's text as its
// message. An error that wraps none gets the fallback code, unless it is a full disk.
func ReasonOf(err error, fallback Code) Reason {
	r, ok := errors.AsType[Reason](err)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		fallback = HostDiskFull
	}
	if !ok {
		r = fallback.Reason("")
	}
	r.Message = err.Error()
	return r
}
