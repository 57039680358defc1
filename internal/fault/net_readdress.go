package fault

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// Mover gives services new addresses.
type Mover interface {
	// Move gives a service, and so all in its network namespace, a new address on each of its networks.
	Move(ctx context.Context, owner string) ([]Move, error)
	// Release lets an address that was left be given out again.
	Release(left netip.Addr)
}

// Move is a change of one address.
type Move struct {
	Service  string
	From, To netip.Addr
	// Measure fails unless, inside another namespace, From is dead and a name gives To, which is not.
	Measure func(context.Context) error
}

// These start the names of the details that hold a service's addresses, one for each of its networks.
const oldAddressOf, newAddressOf = "old_address_of_", "new_address_of_"

// It is not Survivable: a system may be configured by address, or look its peers up only once.
var readdress = Kind{
	Name:           "net.readdress",
	Summary:        "stops the target as proc.restart does, and starts it at the window's end with a new address",
	Params:         restart.Params,
	Holds:          HoldsProcess,
	WholeNamespace: true,
	OnlyInFull:     true,
	Grace:          restart.Grace,
	Check:          func(f Planned) error { return f.System.CanMove(f.Pool, f.Count) },
	Lasts:          true,
	Inject:         injectReaddress,
	Depict:         depictReaddress,
}

func injectReaddress(ctx context.Context, s Site) (Effect, error) {
	stopped, err := restart.Inject(ctx, s)
	if err != nil {
		return nil, err
	}
	r := &readdressed{Effect: stopped, mover: s.Mover}
	for _, m := range s.Members {
		owner := m.Spec.Network()
		if slices.ContainsFunc(r.moves, func(move Move) bool { return move.Service == owner }) {
			continue
		}
		moves, err := s.Mover.Move(ctx, owner)
		if err != nil {
			return nil, err
		}
		r.moves = append(r.moves, moves...)
	}
	return r, nil
}

type readdressed struct {
	// Effect keeps the services down.
	Effect
	mover Mover
	moves []Move
}

func (r *readdressed) Prove(ctx context.Context) (map[string]int64, error) {
	for _, move := range r.moves {
		if err := move.Measure(ctx); err != nil {
			return nil, fmt.Errorf("%s: %w", move.Service, err)
		}
	}
	figures, err := r.Effect.Prove(ctx)
	if err == nil {
		figures["addresses_changed"] = int64(len(r.moves))
	}
	return figures, err
}

func (r *readdressed) Details() map[string][]string {
	details := map[string][]string{}
	for _, move := range r.moves {
		old, now := oldAddressOf+move.Service, newAddressOf+move.Service
		details[old], details[now] = append(details[old], move.From.String()), append(details[now], move.To.String())
	}
	return details
}

// Heal leaves the services at their new addresses.
func (r *readdressed) Heal(ctx context.Context) error {
	for _, move := range r.moves {
		r.mover.Release(move.From)
	}
	return r.Effect.Heal(ctx)
}

func depictReaddress(f schema.RealizedFault, _ []string) Picture {
	var moves []string
	for name, old := range f.Details {
		if service, is := strings.CutPrefix(name, oldAddressOf); is {
			now := f.Details[newAddressOf+service]
			moves = append(moves, fmt.Sprintf("%s moves for good from %s to %s",
				service, strings.Join(old, " and "), strings.Join(now, " and ")))
		}
	}
	slices.Sort(moves)
	return Picture{Note: strings.Join(moves, "; ")}
}
