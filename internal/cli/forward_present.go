package cli

import (
	"strings"

	"github.com/thesis/thesis/internal/present"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/text"
)

// FORWARD: this whole file goes once its names are replaced at their uses.

type plainText = terminal.Writer

var (
	textTo         = terminal.NewWriter
	tell           = terminal.Printf
	table          = terminal.Table
	printReason    = terminal.Reason
	explainRun     = terminal.Run
	explainFinding = terminal.Finding
	tally          = present.Tally
	nearby         = terminal.Path
	elsewhere      = terminal.DirFlag
	oneLine        = text.OneLine
)

func escape(s, _ string) string                     { return strings.ReplaceAll(text.Escape(s), "\n", `\n`) }
func plural[T int | int64](n T, noun string) string { return text.Plural(n, noun) }

type progress struct {
	*terminal.Progress
	planned int
}

func (a *app) progress() *progress { return &progress{Progress: terminal.NewProgress(a.log)} }
func (p *progress) Note(s string)  { p.Planned = p.planned; p.Progress.Note(s) }
