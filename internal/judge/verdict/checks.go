package verdict

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/internal/judge/floor"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

type figures = map[string]int64

// list is the conditions of a PASS. Each one that is not met has a lack.
type list struct {
	checks []schema.Check
	lacks  []schema.Reason
}

// add records a check, which is met if lack is nil. A lack that is no schema.Reason gets the code.
func (l *list) add(name, claim string, measured figures, code schema.Code, lack error) {
	check := schema.Check{Name: name, Met: lack == nil, Detail: claim, Figures: measured}
	if lack != nil {
		check.Detail = lack.Error()
		l.lacks = append(l.lacks, schema.ReasonOf(lack, code))
	}
	l.checks = append(l.checks, check)
}

func unless(met bool, format string, args ...any) error {
	if met {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func checklist(e *evidence.Evidence, faults []schema.RealizedFault, testimony []OracleResult) (*list, error) {
	floors, err := floor.New(e.World)
	if err != nil {
		return nil, err
	}
	floors.Replay(e.History, e.Events)
	l := &list{}

	ready, isReady := e.Find(oracle.EventReady)
	l.add("ready", "its storage was fresh, and every node served a probe", ready.Figures,
		schema.WorldNotReady, unless(isReady, "the world never became ready"))
	_, whole := e.Find(oracle.EventEnd)
	l.add("stream", "the agent's stream is whole", figures{"records": int64(len(e.History)), "events": int64(len(e.Events))},
		schema.StreamBroken, unless(whole, "the agent's stream has no trailer"))

	l.addScenario(e, faults)
	l.addFaults(e.World.Faults, faults, floors)

	measured, lack := floors.Ops()
	l.add("operations", "each kind of operation succeeded", measured, schema.FloorOps, lack)
	recovered, isRecovered := e.Find(oracle.EventRecovered)
	l.add("recovered", "every node served again after the last heal", figures{"time": recovered.Time},
		schema.WorldNotRecovered, unless(isRecovered, "the nodes were not seen to recover"))
	measured, lack = floors.Finals()
	l.add("final-reads", "final reads covered every key", measured, schema.FloorFinalReads, lack)

	l.addOracles(e.World.Oracles, testimony)
	return l, nil
}

func (l *list) addFaults(planned []schema.Fault, faults []schema.RealizedFault, floors *floor.Tracker) {
	for i, f := range planned {
		if !slices.ContainsFunc(faults, func(r schema.RealizedFault) bool { return r.Number == i+1 }) {
			l.add(fmt.Sprint("fault-", i+1), "", nil, schema.FaultNoEffect, fmt.Errorf("%s never took effect", f))
		}
	}
	for _, f := range faults {
		before := len(l.lacks)
		code, lack := schema.FaultNoEffect, unless(len(f.Proof) > 0, "%s did not prove its effect", f.Spec)
		if lack == nil {
			code, lack = schema.FaultNotHealed, unless(f.Healed, "%s was not healed", f.Spec)
		}
		l.add(fmt.Sprint("fault-", f.Number), f.Spec+" proved its effect and was healed", f.Proof, code, lack)
		measured, lack := floors.Window(f.Number)
		l.add(fmt.Sprint("window-", f.Number), "the clients were at work under "+f.Spec, measured,
			schema.FloorWindow, unless(lack == nil, "%s: %v", f.Spec, lack))
		for i := before; i < len(l.lacks); i++ {
			l.lacks[i].Fault = f.Kind
		}
	}
}

func (l *list) addOracles(declared []schema.Oracle, testimony []OracleResult) {
	find := func(matches func(OracleResult) bool) OracleResult {
		if at := slices.IndexFunc(testimony, matches); at >= 0 {
			return testimony[at]
		}
		return OracleResult{}
	}
	for _, o := range declared {
		t := find(func(t OracleResult) bool { return t.Name == o.Name && !t.Control })
		lack := t.Flaw
		if lack == nil {
			lack = unless(t.Status == oracle.OK, "the oracle %s did not answer ok", o.Name)
		}
		l.add("oracle-"+o.Name, o.Name+" answered ok", figures{"checked": t.Checked}, schema.OracleUnknown, lack)
		if t.NeedsCertificate && lack == nil {
			l.add("certificate", "the runner replayed the order that "+o.Name+" found", figures{"operations": t.Replayed},
				schema.OracleBadCertificate, t.BadCertificate)
		}
	}
	control := find(func(t OracleResult) bool { return t.Control })
	lack, measured := control.Flaw, figures{}
	if control.Violation != nil {
		measured["witness_operations"] = int64(len(control.Violation.Witness.Ops))
	} else if lack == nil {
		lack = fmt.Errorf("no oracle rejected a history with an anomaly planted")
	}
	l.add("control", control.Name+" rejected a copy of the history in which "+control.Planted, measured, schema.ControlMissed, lack)
}
