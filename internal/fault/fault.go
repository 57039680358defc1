// Package fault is the table of the kinds of fault, and how each one is
// injected, proven and healed.
package fault

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/agent/wire"
	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

// Kinds lists every kind of fault.
var Kinds = withCommonParams([]Kind{
	partition,
	latency,
	loss,
	reorder,
	duplicate,
	bandwidth,
	reset,
	readdress,
	kill,
	pause,
	restart,
	upgrade,
	slow,
	clockJump,
	clockDrift,
	diskPower,
	diskError,
	diskLatency,
	diskFull,
	diskCorrupt,
	diskWipe,
	memLimit,
	fdLimit,
	adminRun,
})

// common lists the parameters that every kind takes.
var common = []Param{outage, when}

func withCommonParams(kinds []Kind) []Kind {
	for i, k := range kinds {
		kinds[i].Params = slices.Concat(k.Params, common)
	}
	return kinds
}

// Basic names the kinds that need nothing of a service or a host, and each take a service away in its own manner.
var Basic = []string{kill.Name, pause.Name, partition.Name}

// Kind is one kind of fault. Other code decides by these fields, and never by its name.
type Kind struct {
	Name    string
	Summary string
	Params  []Param
	// OnLinks says that the kind acts between services, so a link can be its target.
	OnLinks bool
	// WholeNamespace says that it falls on all who share a network namespace with its target, as one OnLinks does.
	WholeNamespace bool
	// Holds names what the kind needs to itself. Faults that hold the same
	// thing of one service cannot overlap.
	Holds string
	// Answers says that a target still answers, though the kind holds its process.
	Answers bool
	// Freezes says that its target, and all that is run inside it, stands still until the heal.
	Freezes bool
	// Spares, if set, reports whether a fault is so mild that its target can
	// still serve. Such a target is no reason to expect less of a window.
	Spares func(schema.Fault, schema.Workload) bool
	// Survivable says that the kind breaks no assumption of a consensus
	// protocol, so a correct store must stay correct under it on any target.
	Survivable bool
	// OnlyInFull says that the name of its family does not stand for it.
	OnlyInFull bool
	// Lasts says that the heal does not undo all that the kind did, so it could cause a violation at any later time.
	Lasts bool
	// LosesUnsynced says that the kind takes back what was not synced, so every way to sync must be seen.
	LosesUnsynced bool
	// NeedsWork says that the kind has an effect only on a target that is kept
	// busy, which a node is not while its cluster cannot commit.
	NeedsWork bool
	// Rolls says that a fault waits to begin until the targets of such faults before it serve again.
	Rolls bool
	// Confirms says that its Effect is a Confirmer, whose proof counts only with that part.
	Confirms bool
	// Unfit, if set, says why a fault would now do nothing to a service. A role with a choice passes over those.
	Unfit func(schema.Fault, *cluster.Member) error
	// Demands, if set, lists what a system must use for a fault to test anything. A search draws no other.
	Demands func(schema.Fault) []Demand
	// Mutes says that its target may keep its role and yet be unable to tell it.
	Mutes bool
	// Destroys says that its target loses what it has acknowledged, which a system can bear only of a minority.
	Destroys bool
	// Needs, if set, must be in place under the target before it boots.
	Needs *Facility
	// Check, if set, refuses a planned fault that could have no effect, or does not fit the system.
	Check func(Planned) error
	// Grace, if set, is how long Inject may wait for its target by design, on top of timeouts.window.
	Grace func(Site) time.Duration
	// Inject returns once the fault is in effect.
	Inject func(context.Context, Site) (Effect, error)
	// Depict, if set, tells from a fault's record what it did to the reach of these services.
	Depict func(f schema.RealizedFault, services []string) Picture
}

// Planned is a fault, with its action if it has one, and the system that it is meant for. To a kind that acts on a
// network namespace, the services that share one are its owner.
type Planned struct {
	schema.Fault
	Target spec.Target
	// The target stands for Count services out of Pool. A refusal that goes by these is the same for every seed and
	// every election.
	Pool  []string
	Count int
	// Ends are all between which there are links.
	Ends, Nodes []string
	System      system.System
}

// In reports whether one of the names is the kind's, or that of its family: the part before the dot.
func (k Kind) In(names ...string) bool {
	family, _, _ := strings.Cut(k.Name, ".")
	return slices.Contains(names, k.Name) || slices.Contains(names, family) && !k.OnlyInFull
}

// MayRestart reports whether a fault of the kind can have a service started again. One that acts on links, or only
// freezes its target, cannot.
func (k Kind) MayRestart() bool { return !k.OnLinks && !k.Freezes }

// Param is one parameter of a kind.
type Param struct {
	Name    string
	Summary string
	// Default is in its plain spelling. A parameter with none is required.
	Default string
	// Inherited says that a service may have a default of its own, so a value that is written is always kept.
	Inherited bool
	// Plain checks a value and returns its one spelling.
	Plain func(string) (string, error)
	// Draws are sensible values for a generator of faults, plainly spelled. With none it leaves the default.
	Draws []string
	// Explores, if set, lists further values that a guided search tries, given the flows of its first world.
	Explores func([]Flow) []string
	// Offered, if set, lists the only values that it may have: those that the project has declared for all of some
	// services or, given none, for any. A generator draws from these.
	Offered func(d Declared, services []string) []string
	// Initial, if set, says that a target keeps the value after the heal, and is the one that each service boots with.
	// It is allowed beside those that are Offered, and is never drawn.
	Initial string
}

// Site is a planned fault, and the parts of the world that it can act on.
type Site struct {
	World  schema.World
	Fault  schema.Fault
	Target spec.Target
	// Members are the services that the target stands for now or, for a kind that is OnLinks, the owners of their
	// network namespaces.
	Members    []*cluster.Member
	Cluster    *cluster.Cluster
	Fabric     *fabric.Switch
	Mover      Mover
	Facilities *Facilities
	Rec        *wire.Recorder
	// Moves says where each address is now.
	Moves *system.Moves
	// Faulted reports whether some fault is on a service, and CannotAnswer whether one keeps it from running. They may
	// be called from Inject and Heal.
	Faulted, CannotAnswer func(service string) bool
	// Ask puts a probe's question once. It is set if one of the world's actions has a proof.
	Ask func(context.Context, schema.Probe) (answer string, err error)
	// Seed is for the fault's own draws.
	Seed int64
}

// Effect is a fault in force.
type Effect interface {
	// Prove measures the effect. It is called at the window's end, and again
	// for as long as the window can be held, until it succeeds.
	Prove(context.Context) (figures map[string]int64, err error)
	// Heal returns once this fault, and no other, is undone.
	Heal(context.Context) error
}

// Detailed is an Effect whose proof has more than figures, such as paths or addresses.
type Detailed interface {
	// Details is called once Prove has succeeded. It gives lists of text, by name.
	Details() map[string][]string
}

// Confirmer is an Effect that does a part of its work in its heal.
type Confirmer interface {
	// Confirm measures that part. It is called once, when Heal has succeeded.
	Confirm(context.Context) (Confirmation, error)
}

// Confirmation adds to a proof's figures and details.
type Confirmation struct {
	Figures map[string]int64
	Details map[string][]string
}

// Lookup finds a kind by name.
func Lookup(name string) (Kind, error) {
	names := make([]string, len(Kinds))
	for i, k := range Kinds {
		if k.Name == name {
			return k, nil
		}
		names[i] = k.Name
	}
	return Kind{}, fmt.Errorf("unknown kind of fault %q%s", name, suggest.For(name, names))
}

// Parse reads a fault of a known kind. Equal faults come out equal, however
// they were spelled: a parameter at its default is left out, unless it is Inherited.
func Parse(text string) (schema.Fault, error) { return known(spec.Parse(text)) }

// ParseOpen is Parse for a fault with no window, as a scenario writes it.
func ParseOpen(text string) (schema.Fault, error) { return known(spec.ParseOpen(text)) }

func known(f schema.Fault, err error) (schema.Fault, error) {
	if err != nil {
		return f, err
	}
	kind, err := Lookup(f.Kind)
	if err != nil {
		return f, err
	}
	f.Params, err = kind.plainParams(f)
	return f, err
}

// WithoutDefaults leaves out the Inherited parameters that are at their defaults, as a lock always has.
func WithoutDefaults(f schema.Fault) schema.Fault {
	kind, _ := Lookup(f.Kind)
	f.Params = slices.DeleteFunc(slices.Clone(f.Params), func(given schema.Param) bool {
		return slices.ContainsFunc(kind.Params, func(p Param) bool { return p.Name == given.Name && p.Default == given.Value })
	})
	return f
}

// ParseRecorded reads a fault as an event spells it: with its window or, if it was a scenario's, without.
func ParseRecorded(text string) (schema.Fault, error) {
	if strings.Contains(text, "@") {
		return Parse(text)
	}
	return ParseOpen(text)
}

// Spares reports whether the fault of that text leaves its target able to serve.
func Spares(text string, w schema.Workload) bool {
	f, err := ParseRecorded(text)
	kind, _ := Lookup(f.Kind)
	return err == nil && kind.Spares != nil && kind.Spares(f, w)
}

func (k Kind) plainParams(f schema.Fault) (params []schema.Param, err error) {
	var names []string
	for _, p := range k.Params {
		names = append(names, p.Name)
	}
	for _, given := range f.Params {
		at := slices.Index(names, given.Name)
		if at < 0 {
			return nil, fmt.Errorf("%s has no parameter %q%s", k.Name, given.Name, suggest.For(given.Name, names))
		}
		if given.Value, err = k.Params[at].Plain(given.Value); err != nil {
			return nil, fmt.Errorf("%s: %w", given.Name, err)
		}
		if given.Value != k.Params[at].Default || k.Params[at].Inherited {
			params = append(params, given)
		}
	}
	for _, p := range k.Params {
		if p.Default == "" && f.Param(p.Name) == "" {
			return nil, fmt.Errorf("%s needs %s=…: %s", k.Name, p.Name, p.Summary)
		}
	}
	return params, nil
}

// withParam returns a fault with a parameter at a plainly spelled value, which is left out if empty or the default.
func withParam(f schema.Fault, p Param, value string) schema.Fault {
	f.Params = slices.DeleteFunc(slices.Clone(f.Params), func(given schema.Param) bool { return given.Name == p.Name })
	if value != "" && value != p.Default {
		f.Params = append(f.Params, schema.Param{Name: p.Name, Value: value})
		slices.SortFunc(f.Params, func(a, b schema.Param) int { return strings.Compare(a.Name, b.Name) })
	}
	return f
}

// Param returns a parameter of the site's fault, or its default.
func (s Site) Param(p Param) string {
	if value := s.Fault.Param(p.Name); value != "" {
		return value
	}
	return p.Default
}

func oneOf(values ...string) func(string) (string, error) {
	return func(value string) (string, error) {
		if !slices.Contains(values, value) {
			return "", fmt.Errorf("%q is not one of %s", value, strings.Join(values, ", "))
		}
		return value, nil
	}
}
