package present

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
)

// Seconds spells a time on a history's clock.
func Seconds(nanoseconds int64) string { return fmt.Sprintf("%.4fs", float64(nanoseconds)/1e9) }

// Times spells the times of one witness.
type Times struct {
	// Known is false if its operations have an order and no times.
	Known bool
	// finer counts the decimals beyond those of Seconds.
	finer int
}

// TimesOf spells times finely enough to part the ends of each of ops.
func TimesOf(ops []oracle.Op) Times {
	timed := func(op oracle.Op) bool { return op.Start != 0 || op.End != 0 }
	brief := func(op oracle.Op) bool { return Seconds(op.Start) == Seconds(op.End) }
	t := Times{Known: len(ops) == 0 || slices.ContainsFunc(ops, timed)}
	if slices.ContainsFunc(ops, brief) {
		t.finer = 2
	}
	blurred := func(op oracle.Op) bool { return op.Start != op.End && t.At(op.Start) == t.At(op.End) }
	if slices.ContainsFunc(ops, blurred) {
		t.finer = 5
	}
	return t
}

// At spells one time.
func (t Times) At(nanoseconds int64) string {
	return fmt.Sprintf("%.*fs", 4+t.finer, float64(nanoseconds)/1e9)
}

// Span says when an operation was open, if that is known.
func (t Times) Span(op oracle.Op) string {
	switch {
	case !t.Known:
		return ""
	case op.Return == oracle.Never:
		return t.At(op.Start) + ", no answer"
	}
	return t.At(op.Start) + ".." + t.At(op.End)
}
