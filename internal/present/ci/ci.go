// Package ci writes a command's outcome for the pages of a pipeline: as JUnit XML
// and as Markdown. Both show green for a PASS and for nothing else.
package ci

import (
	"time"

	"github.com/thesis/thesis/pkg/schema"
)

// Report is the outcome of one command. Its texts may hold any printable
// character, and only a Detail may have more than one line.
type Report struct {
	// Command is such as "thesis run".
	Command string
	Verdict schema.Verdict
	Suites  []Suite
}

// Suite is one run, or what kept a command from running.
type Suite struct {
	// Name tells it from the other suites of a pipeline, and is the same in every build.
	Name       string
	Properties []schema.Param
	Worlds     []Case
	// Stated has a case for each promise, assertion and command.
	Stated []Case
	// Whole is its own verdict, which passing worlds alone do not make a PASS.
	Whole Case
}

// Case is a verdict and why.
type Case struct {
	Name string
	// Group, if set, parts it from the worlds of its suite.
	Group   string
	Verdict schema.Verdict
	// Skipped marks one that was never reached, in a run that did not need it for its PASS.
	Skipped bool
	// Cause is the bug or the reason code.
	Cause   string
	Message string
	Detail  string
	Ops     schema.OpCounts
	Load    time.Duration
}

// These count characters. Pages refuse large files, and the bundle has the rest.
const (
	longestLine   = 500
	longestDetail = 32 << 10
)
