package verdict

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// OracleResult is one oracle's answer, after the runner has checked it.
type OracleResult struct {
	schema.OracleRun
	// Violations are those that the oracle named whose witnesses hold, one of each class.
	Violations []schema.Finding
	// Tolerated is what the oracle met and let pass.
	Tolerated []oracle.Note
	// Flaw is a schema.Reason that says why the answer is of no use.
	Flaw error
	// NeedsCertificate marks an oracle whose "ok" must come with a certificate.
	// Replayed counts its operations, and BadCertificate says why it did not hold.
	NeedsCertificate bool
	Replayed         int64
	BadCertificate   error
	// Planted tells what a control's copy has wrong with it.
	Planted string
	// Asserted is the runner's own reading of what the oracle assertions was given.
	Asserted *Asserted
}

// oracleSource holds that every oracle said ok, and that the workload's could have said otherwise.
type oracleSource struct{}

func (oracleSource) examine(w facts, found *findings) {
	for _, result := range w.results {
		for i := 0; i < len(result.Violations) && !result.Control; i++ {
			found.violations = append(found.violations, withExitHint(w, withWait(w, result.Violations[i])))
		}
	}
	for _, o := range w.World.Oracles {
		t := w.result(func(t OracleResult) bool { return t.Name == o.Name && !t.Control })
		lack := t.Flaw
		if lack == nil {
			lack = unless(t.Status == oracle.OK, "the oracle %s did not answer ok", o.Name)
		}
		if lack == nil && t.Checked < o.MinChecked {
			const tooLittle = "the oracle %s answered ok after checking %d, and its min_checked is %d"
			lack = schema.OracleCheckedTooLittle.Reason(tooLittle, o.Name, t.Checked, o.MinChecked)
		}
		measured := figures{"checked": t.Checked}
		if o.MinChecked > 0 {
			measured["min_checked"] = o.MinChecked
		}
		found.add("oracle-"+o.Name, o.Name+" answered ok", measured, schema.OracleUnknown, lack)
		found.tell(o, t)
		if t.NeedsCertificate && lack == nil {
			found.add("certificate", "the runner replayed the order that "+o.Name+" found",
				figures{"operations": t.Replayed}, schema.OracleBadCertificate, t.BadCertificate)
		}
	}
	if w.driven() {
		return
	}
	control := w.result(func(t OracleResult) bool { return t.Control && t.Name != schema.AssertionsOracle })
	lack, measured := control.Flaw, figures{}
	if len(control.Violations) > 0 {
		measured["witness_operations"] = int64(len(control.Violations[0].Witness.Ops))
	} else if lack == nil {
		lack = fmt.Errorf("no oracle rejected a history with an anomaly planted")
	}
	found.add("control", control.Name+" rejected a copy of the history in which "+control.Planted,
		measured, schema.ControlMissed, lack)
}

// result returns the first that matches, or one that says nothing.
func (w facts) result(matches func(OracleResult) bool) OracleResult {
	if at := slices.IndexFunc(w.results, matches); at >= 0 {
		return w.results[at]
	}
	return OracleResult{}
}

// tell notes what an oracle let pass. Of an "ok" from one of the project's own, which no control
// has tested, it also notes the message, and warns if nothing was checked.
func (found *findings) tell(o schema.Oracle, t OracleResult) {
	first := len(found.notes)
	if o.Command != nil && t.Status == oracle.OK {
		if t.Checked == 0 && o.MinChecked == 0 {
			found.warn("checked-nothing", "The oracle answered ok, but checked nothing (checked: 0). "+
				"Have it count what it examines in checked, and set its min_checked.")
		}
		if strings.TrimSpace(t.Message) != "" {
			found.note("message", 0, "%s", t.Message)
		}
	}
	for _, n := range t.Tolerated {
		found.note(n.Kind, n.Count, "%s", n.Text)
	}
	for i := first; i < len(found.notes); i++ {
		found.notes[i].Oracle = o.Name
	}
}
