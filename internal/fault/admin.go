package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/action"
	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/schema"
)

// RunsActions names the kind that runs the project's actions.
var RunsActions = adminRun.Name

// takenAway is the figure, in the proof of an action, that counts the targets which could not serve.
const takenAway = "taken_away"

var adminAction = Param{
	Name: "action", Summary: "the name of one of the actions in thesis.yaml",
	Plain:   func(name string) (string, error) { return name, nil },
	Offered: func(d Declared, _ []string) []string { return d.Actions },
}

var adminRun = Kind{
	Name:       "admin.run",
	Summary:    "runs one of the project's actions on the target, and its undo at the window's end",
	Params:     []Param{adminAction},
	Survivable: true,
	NeedsWork:  true,
	Check: func(f Planned) error {
		isTarget := func(node string) bool { return len(f.Services) == 0 || slices.Contains(f.Services, node) }
		if f.Action != nil && action.NeedsOthers(*f.Action) && len(f.Nodes) == 1 && isTarget(f.Nodes[0]) {
			return fmt.Errorf("the action %s names another node, and %s is the only one", f.Action.Name, f.Nodes[0])
		}
		return nil
	},
	// Each command and each proof has timeouts.window to itself.
	Grace: func(s Site) time.Duration { return time.Duration(2*len(s.Members)) * s.World.Timeouts.Window },
	Lasts: true,
	Inject: func(ctx context.Context, s Site) (Effect, error) {
		a := &acting{Site: s}
		var held bool
		if a.Action, held = actionIn(s.World, s.Fault); !held {
			return nil, errors.New("the world does not hold its action")
		}
		for _, m := range s.Members {
			if err := a.begin(ctx, m); err != nil {
				return nil, err
			}
		}
		return a, nil
	},
	Depict: func(f schema.RealizedFault, _ []string) (p Picture) {
		if f.Proof[takenAway] > 0 {
			p.State = "out of service"
		}
		return p
	},
}

// ActionName returns the name of the action that a fault runs, or "".
func ActionName(f schema.Fault) string { return f.Param(adminAction.Name) }

func actionIn(w schema.World, f schema.Fault) (schema.Action, bool) {
	all := w.Actions()
	at := slices.IndexFunc(all, func(a schema.Action) bool { return a.Name == ActionName(f) })
	if at < 0 {
		return schema.Action{}, false
	}
	return all[at], true
}

// SparesIn is Spares for any fault of a world, also one whose action says whether its target serves.
func SparesIn(text string, w schema.World) bool {
	f, _ := ParseRecorded(text)
	a, isAction := actionIn(w, f)
	return isAction && !a.TakesAway || Spares(text, w.Workload)
}

// acting is an action that has been run on some targets, one after another.
type acting struct {
	Site
	schema.Action
	turns []*turn
	// refusals counts the commands that were run again. ran and answers say what was done, for the proof.
	refusals     int64
	ran, answers []string
}

// turn is an action on one target.
type turn struct {
	action.Cast
	member *cluster.Member
	// process is the target's when the action began, and excuse is nil unless the action ends it.
	process backend.Process
	excuse  *cluster.Excuse
}

func (a *acting) begin(ctx context.Context, m *cluster.Member) error {
	t := &turn{member: m, process: m.Process(), Cast: action.Cast{
		Target: m.Spec.Name, Other: a.otherThan(m.Spec.Name), Nodes: a.World.NodeNames(), Address: a.addressOf,
	}}
	if t.Other == "" && action.NeedsOthers(a.Action) {
		return schema.FaultConflict.Reason("no node but %s can answer", t.Target).Try("move the windows apart")
	}
	if len(a.Exits) > 0 {
		t.excuse = m.ExpectExit(a.Exits)
	}
	a.turns = append(a.turns, t)
	running, cancel := a.Rec.WithTimeout(ctx, a.World.Timeouts.Window)
	defer cancel()
	err := a.run(running, t, step{"run", a.Run, schema.FaultNoEffect, "timeouts.window"})
	if err != nil || a.Proof == nil {
		return err
	}
	asking, cancel := a.Rec.WithTimeout(ctx, a.World.Timeouts.Window)
	defer cancel()
	return a.awaitProof(asking, t.Probe(*a.Proof))
}

// otherThan draws a node that can answer: if it can, one that is no target and is under no other fault.
func (a *acting) otherThan(target string) string {
	nodes := slices.DeleteFunc(a.World.NodeNames(), func(node string) bool { return node == target || !a.isUp(node) })
	if len(nodes) == 0 {
		return ""
	}
	trouble := func(node string) (n int) {
		if slices.Contains(a.Members, a.Cluster.Member(node)) {
			n++
		}
		if a.Faulted(node) {
			n += 2
		}
		return n
	}
	drawn := prng.Choose(prng.New(a.Seed, "other", 0), nodes, len(nodes))
	return slices.MinFunc(drawn, func(x, y string) int { return trouble(x) - trouble(y) })
}

func (a *acting) isUp(service string) bool {
	return a.Cluster.Member(service).Process() != nil && !a.CannotAnswer(service)
}

func (a *acting) addressOf(service string) string {
	if owner := a.Cluster.Member(service).Spec.NetworkOf; owner != "" {
		service = owner
	}
	if prefixes := a.Cluster.Member(service).Spec.Prefixes(); len(prefixes) > 0 {
		return a.Moves.Now(prefixes[0].Addr()).String()
	}
	return ""
}

// placeOf returns the service in which a turn's commands run now.
func (a *acting) placeOf(t *turn) string {
	switch {
	case a.At == "":
		return t.Target
	case a.At != action.Other:
		return a.At
	case !a.isUp(t.Other) && a.otherThan(t.Target) != "":
		return a.otherThan(t.Target)
	}
	return t.Other
}

func (a *acting) Prove(context.Context) (map[string]int64, error) {
	figures := map[string]int64{"commands_run": int64(len(a.turns)), "refusals": a.refusals}
	if a.Proof != nil {
		figures["proofs_held"] = int64(len(a.answers))
	}
	if a.TakesAway {
		figures[takenAway] = int64(len(a.turns))
	}
	for _, t := range a.turns {
		if t.excuse == nil {
			continue
		}
		if t.process != nil && t.member.Process() == t.process {
			return nil, schema.FaultNoEffect.Reason("%s did not exit, though the action says that it does", t.Target).
				Try("if it stays up, write serves: false in place of exits")
		}
		figures["fair_exits"] += t.excuse.Exits()
	}
	return figures, nil
}

func (a *acting) Details() map[string][]string {
	return map[string][]string{"commands": a.ran, "answers": a.answers}
}

// Heal undoes the last turn first. A target that has exited starts after the undo, unless that runs inside it.
func (a *acting) Heal(ctx context.Context) error {
	for _, t := range slices.Backward(a.turns) {
		steps := []func() error{func() error { return a.undo(ctx, t) }}
		if t.excuse != nil {
			steps = append(steps, func() error { return t.excuse.End(ctx) })
		}
		if a.placeOf(t) == t.Target {
			slices.Reverse(steps)
		}
		for _, step := range steps {
			if err := step(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *acting) undo(ctx context.Context, t *turn) error {
	if len(a.Undo) == 0 {
		return nil
	}
	return a.run(ctx, t, step{"undo", a.Undo, schema.FaultNotHealed, "timeouts.recover"})
}
