// Package foreign is what the runner finds out for itself about a history that was
// recorded anywhere. It shares the reader with the oracles, and no checking code (D-005).
package foreign

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// History is a history, and the model that it is judged under.
type History struct {
	model
	ops    []*history.Op
	groups [][]*history.Op
	// Disorder says why the order of the records cannot be taken for time, if the model needs it to be.
	Disorder error
	// Vacuous says why the history would be valid even if the system had stored nothing.
	Vacuous error
	// Notes tells what was let pass.
	Notes []oracle.Note
}

// Read reads a history for the model of an oracle. The options are those that the oracle is given.
func Read(r io.Reader, name string, options json.RawMessage, memory int64) (*History, error) {
	m, err := modelOf(name, options)
	if err != nil {
		return nil, err
	}
	h := &History{model: m}
	if h.ops, _, err = history.Read(r, memory); err != nil {
		return nil, err
	}
	if h.groups = [][]*history.Op{h.ops}; m.Keyed {
		if h.groups, err = history.ByKey(h.ops); err != nil {
			return nil, err
		}
	}
	if m.Vacuity != nil {
		h.Vacuous = m.Vacuity(h.groups)
	}
	if m.Timeless != nil && m.Timeless(h.ops) {
		return h, nil
	}
	if history.Uninvoked(h.ops) {
		h.Disorder = ErrUninvoked
	} else if why := history.Disorder(h.ops, h.groups); why != "" {
		h.Disorder = contradiction(why)
	}
	if op := history.StrangeTime(h.ops); op != nil {
		h.Notes = append(h.Notes, oracle.Note{Kind: "unread-times", Text: fmt.Sprintf(
			"Times such as that of #%d are neither numbers nor timestamps that can be read, "+
				"so the order of the lines was believed.", op.Invoke)})
	}
	return h, nil
}

// ErrUninvoked is the Disorder of a history that has only completions.
var ErrUninvoked = errors.New("the history has no invokes, so it does not say what finished before what began")

// Certify replays the certificate that "ok" must come with, if the model has one. It uses the history up.
func (h *History) Certify(certificate []int64) error {
	if h.checks.Certify == nil {
		return nil
	}
	ops := h.translated(nil)
	// A large history is otherwise held twice, and the replay's garbage comes on top.
	h.ops, h.groups = nil, nil
	runtime.GC()
	return h.checks.Certify(ops, certificate)
}

// Confirm finds a witness's operations in the history, checks that they cannot all be
// true, and returns them as the file has them. They may owe nothing to an order of the
// lines that the times deny, and the error is otherwise the Disorder.
func (h *History) Confirm(claimed *oracle.Witness) (*oracle.Witness, error) {
	if claimed == nil || len(claimed.Ops) == 0 {
		return nil, errors.New("it gave no witness")
	}
	cited, err := h.find(claimed.Ops)
	if err != nil {
		return nil, err
	}
	all := h.translated(cited)
	h.allowWithin(all)
	if h.Disorder != nil && h.inOrder(cited) {
		h.Disorder = nil
	}
	denied := overlapByTimes(cited, all)
	if h.Disorder != nil {
		for i := range all {
			all[i].Return, all[i].Start, all[i].End = history.Forever-1, 0, 0
		}
	}
	witness := among(all, cited)
	if err = h.checks.Confirm(witness, all); err != nil && h.Disorder != nil {
		return nil, h.Disorder
	} else if err != nil && h.Keyed && history.Shortened(claimed) {
		err = h.confirmAround(witness, all)
	}
	if err != nil && denied != "" {
		h.Disorder = contradiction(denied)
		return nil, h.Disorder
	}
	return history.Witness(cited, claimed.Steps...), err
}
