package lock

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// grantsAround is how many grants are drawn on each side of each that a witness has.
const grantsAround = 20

// chart draws how many clients held the lock or, if they took turns, the tokens that they got.
func (r rules) chart(witness, all []oracle.Op) workload.Chart {
	grants := slices.DeleteFunc(slices.Clone(all), func(op oracle.Op) bool { return !isGrant(op) })
	var near []oracle.Op
	next := 0
	for _, op := range witness {
		if at, found := workload.Find(grants, op.Invoke); found {
			end := max(next, min(len(grants), at+grantsAround+1))
			near, next = append(near, grants[max(next, at-grantsAround):end]...), end
		}
	}
	if r.anyPair(witness, all, func(a, b hold) bool { return r.overlap(a, b, all) }) {
		return workload.Chart{
			Caption: "How many clients certainly held the lock. A correct lock never has more than one.",
			Lines:   []workload.Line{{Name: "holders", Points: r.holders(near, all)}},
		}
	}
	var tokens []workload.Point
	slices.SortFunc(near, func(a, b oracle.Op) int { return cmp.Compare(a.Return, b.Return) })
	for _, op := range near {
		if token := tokenOf(op.Value); token != nil {
			value, _ := new(big.Float).SetInt(token).Float64()
			tokens = append(tokens, workload.Point{At: op.Return, Value: value})
		}
	}
	return workload.Chart{
		Caption: "The token that each holder got. With a correct lock, each is higher than the one before.",
		Lines:   []workload.Line{{Name: "token", Dots: true, Points: tokens}},
	}
}

// holders counts, at each change, the grants whose holds are certain.
func (r rules) holders(grants, all []oracle.Op) (points []workload.Point) {
	changes := map[int64]int{}
	for _, grant := range grants {
		end := r.holdOf(grant, all).givenUp
		for _, op := range all {
			if !r.inLease(grant.Start, op.Start) {
				end = min(end, op.Invoke)
			}
		}
		if end > grant.Return {
			changes[grant.Return]++
			changes[end]--
		}
	}
	holders := 0
	for _, at := range slices.Sorted(maps.Keys(changes)) {
		if holders += changes[at]; at != never {
			points = append(points, workload.Point{At: at, Value: float64(holders)})
		}
	}
	return points
}
