package scenario

import (
	"context"
	_ "embed" // for Declarations
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/script"
	"github.com/thesis/thesis/pkg/schema"
)

// Declarations describes, in TypeScript, all that a scenario can reach.
//
//go:embed thesis.d.ts
var Declarations string

// functions are the members of the object thesis. Those that change the world run
// under its context, so that the end of the program's time leaves nothing half done.
func (s *Scenario) functions(world context.Context) map[string]function {
	whole := func(f function) function {
		return func(_ context.Context, call script.Call) (any, error) { return f(world, call) }
	}
	return map[string]function{
		"inject": whole(s.inject), "heal": whole(s.heal), "accept": s.accept, "roles": s.roles,
		"sleep": s.sleep, "waitForRole": s.waitForRole, "waitForLog": s.waitForLog, "waitForOps": s.waitForOps,
	}
}

// facts is thesis.world.
type facts struct {
	Profile  string              `json:"profile"`
	Seed     int64               `json:"seed"`
	Nodes    []string            `json:"nodes"`
	Services []string            `json:"services"`
	Groups   map[string][]string `json:"groups"`
}

// done is the answer of a call that was not refused, and begins each longer one.
type done struct {
	OK bool `json:"ok"`
}

var ok = done{true}

type injected struct {
	done
	Fault    int      `json:"fault"`
	Services []string `json:"services"`
}

func (s *Scenario) inject(ctx context.Context, call script.Call) (any, error) {
	var text string
	if err := call.Decode(&text); err != nil {
		return nil, err
	}
	inEffect, number := s.nemesis.InEffect(), s.faults+1
	if number > schema.MaxScenarioFaults || len(inEffect) >= schema.MaxScenarioFaultsAtOnce {
		return nil, fmt.Errorf("a scenario may inject %d faults, %d at a time", schema.MaxScenarioFaults, schema.MaxScenarioFaultsAtOnce)
	}
	var others []schema.Fault
	for _, other := range slices.Sorted(maps.Keys(inEffect)) {
		others = append(others, inEffect[other])
	}
	f, err := s.scope.Next(s.world, text, number, others)
	if err != nil {
		return nil, denied(err, err)
	}
	before := s.watch.mark()
	if err := s.nemesis.Inject(ctx, number, f); err != nil {
		return nil, denied(err, failure{err})
	}
	s.faults, s.marks[number], s.unread = number, before, maps.Clone(before)
	return injected{ok, number, s.nemesis.InEffect()[number].Services}, nil
}

// denied makes a denial of an error that says a fault found no free target, and so did nothing.
func denied(err, otherwise error) error {
	switch schema.ReasonOf(err, schema.InternalError).Code {
	case schema.FaultNoTarget:
		return denial{codeNoTarget, err}
	case schema.FaultConflict:
		return denial{codeConflict, err}
	}
	return otherwise
}

// handle is the answer of inject, given back. It is 0 if there is none.
type handle int

// UnmarshalJSON implements json.Unmarshaler.
func (h *handle) UnmarshalJSON(data []byte) error {
	var answer injected
	if json.Unmarshal(data, &answer) != nil || answer.Fault < 1 {
		return errors.New("a fault is named by the answer of the thesis.inject that put it into effect")
	}
	*h = handle(answer.Fault)
	return nil
}

func (s *Scenario) heal(ctx context.Context, call script.Call) (_ any, err error) {
	var fault handle
	if err := call.Decode(&fault); err != nil {
		return nil, err
	}
	if _, inEffect := s.nemesis.InEffect()[int(fault)]; !inEffect && len(call.Args) > 0 {
		return nil, errors.New("that is no fault in effect")
	}
	if s.unread = s.watch.mark(); fault == 0 {
		err = s.nemesis.HealAll(ctx)
	} else {
		err = s.nemesis.Heal(ctx, int(fault))
	}
	if err != nil {
		return nil, failure{err}
	}
	return ok, nil
}
