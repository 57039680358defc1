package verdict

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// lifeSource holds that the world began well, and that all of its evidence arrived.
type lifeSource struct{}

func (lifeSource) examine(w facts, found *findings) {
	ready, isReady := w.Find(oracle.EventReady)
	found.add("ready", "its storage was fresh, and every node served a probe", ready.Figures,
		schema.WorldNotReady, unless(isReady, "the world never became ready"))
	_, whole := w.Find(oracle.EventEnd)
	found.add("stream", "the agent's stream is whole",
		figures{"records": w.Records, "events": int64(len(w.Events))},
		schema.StreamBroken, unless(whole, "the agent's stream has no trailer"))
}

// loadSource holds that the clients did enough, during the load and after recovery.
type loadSource struct{}

func (loadSource) examine(w facts, found *findings) {
	measured, lack := w.floors.Ops()
	found.add("operations", "each kind of operation succeeded", measured, schema.FloorOps, lack)
	recovered, isRecovered := w.Find(oracle.EventRecovered)
	found.add("recovered", "every node served again after the last heal", figures{"time": recovered.Time},
		schema.WorldNotRecovered, unless(isRecovered, "the nodes were not seen to recover"))
	measured, lack = w.floors.Finals()
	found.add("final-reads", "final reads covered every key", measured, schema.FloorFinalReads, lack)
}

// faultSource holds that each fault took effect, met the clients at work, and was healed.
type faultSource struct{}

func (faultSource) examine(w facts, found *findings) {
	for i, f := range w.World.Faults {
		if !slices.ContainsFunc(w.faults, func(r schema.RealizedFault) bool { return r.Number == i+1 }) {
			found.add(fmt.Sprint("fault-", i+1), "", nil, schema.FaultNoEffect, fmt.Errorf("%s never took effect", f))
		}
	}
	for _, f := range w.faults {
		before := len(found.lacks)
		code, lack := schema.FaultNoEffect, unless(len(f.Proof) > 0, "%s did not prove its effect", f.Spec)
		if lack == nil {
			code, lack = schema.FaultNotHealed, unless(f.Healed, "%s was not healed", f.Spec)
		}
		found.add(fmt.Sprint("fault-", f.Number), f.Spec+" proved its effect and was healed", f.Proof, code, lack)
		measured, lack := w.floors.Window(f.Number)
		found.add(fmt.Sprint("window-", f.Number), "the clients were at work under "+f.Spec, measured,
			schema.FloorWindow, unless(lack == nil, "%s: %v", f.Spec, lack))
		for i := before; i < len(found.lacks); i++ {
			found.lacks[i].Fault = f.Kind
		}
	}
}
