package html

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/present"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// Checked is a history that was judged outside any run.
type Checked struct {
	// Name is what the user called the file at Path.
	Name, Path string
	Model      string
	// Options are those that the model's oracle was given.
	Options json.RawMessage
	// Command judges it again, a word an element.
	Command []string
	// Memory bounds what reading it may take.
	Memory  int64
	Verdict schema.Verdict
	Finding oracle.Finding
	Reasons []schema.Reason
	Thesis  schema.Build
}

// sinceEpoch is a time, in nanoseconds, too late to count from the start of a test.
const sinceEpoch = 1e15

// Check reports on a history that was recorded anywhere.
func Check(c Checked) (r Report, err error) {
	file, err := os.Open(c.Path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	digest, size, err := schema.SumReader(file)
	if err != nil {
		return r, err
	}
	w := &world{ID: "w1"}
	ops, err := readHistory(io.NewSectionReader(file, 0, size), c.Memory)
	var origin int64
	if err != nil {
		w.lack("There are no charts, as the history cannot be read for them: %v.", err)
	} else {
		i := slices.IndexFunc(ops, func(op *history.Op) bool { return op.Start != 0 })
		if i >= 0 && ops[i].Start > sinceEpoch {
			origin = ops[i].Start
			w.lack("Times are counted from the first operation's, %d, and taken for nanoseconds.", origin)
		}
		for _, op := range ops {
			shift(&op.Op, origin)
		}
		if w.Traffic = newTraffic(ops, 0); w.Traffic.Span == 0 {
			w.lack("The history has no times, so there are no charts.")
		}
	}
	if c.Verdict == schema.Fail {
		w.Violations = present.Violations(c.Model, c.Finding)
	}
	for i := range w.Violations {
		witness := &w.Violations[i].Witness
		witness.Ops = slices.Clone(witness.Ops)
		for n := range witness.Ops {
			shift(&witness.Ops[n], origin)
		}
	}
	w.addFindings()
	w.addCharts(ops, builtin.OracleOf(c.Model), c.Options)
	w.Overview = overview(w.conditions, w.Traffic, w.Violations)
	r.HTML, err = render(fmt.Sprintf("%s: %s", c.Verdict, c.Name), "check", struct {
		Checked
		World  *world
		Digest schema.Digest
		Size   int64
	}{c, w, digest, size})
	return r, err
}

func shift(op *oracle.Op, origin int64) {
	if origin != 0 {
		op.Start, op.End = max(0, op.Start-origin), max(0, op.End-origin)
	}
}
