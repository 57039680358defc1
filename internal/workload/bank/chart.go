package bank

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// chart draws what each read shows of the promise that the witness's last read breaks.
func chart(options json.RawMessage, witness, all []oracle.Op) workload.Chart {
	ops := slices.DeleteFunc(slices.Clone(all), func(op oracle.Op) bool { return op.Type != oracle.Ok })
	slices.SortFunc(ops, func(a, b oracle.Op) int { return cmp.Compare(a.Return, b.Return) })
	r := rulesOf(options)
	t := r.termsOf(all)
	isPlain := func(op oracle.Op) bool { return op.F == Read.F && r.isPlainlyWrong(op, t) }
	if t.Opening == nil || slices.ContainsFunc(witness, isPlain) {
		return totals(ops)
	}
	return drift(ops, t.Opening)
}

func totals(ops []oracle.Op) workload.Chart {
	total, lowest := workload.Line{Name: "total", Dots: true}, workload.Line{Name: "lowest balance", Dots: true}
	for _, op := range ops {
		if op.F != Read.F {
			continue
		}
		shown, _ := balancesOf(op.Value)
		amounts, sum, _ := shown.money()
		total.Points = append(total.Points, workload.Point{At: op.Return, Value: float64(sum)})
		if len(amounts) > 0 {
			least := slices.Min(slices.Collect(maps.Values(amounts)))
			lowest.Points = append(lowest.Points, workload.Point{At: op.Return, Value: float64(least)})
		}
	}
	return workload.Chart{
		Caption: "The total and the lowest balance of each read. In a correct bank the total never changes and, " +
			"unless negative is allow, no balance is below 0.",
		Lines: []workload.Line{total, lowest},
	}
}

func drift(ops []oracle.Op, opening map[string]int64) workload.Chart {
	expected, misplaced := maps.Clone(opening), workload.Line{Name: "money out of place", Dots: true}
	for _, op := range ops {
		switch op.F {
		case Transfer.F:
			entryOf(op.Value).applyTo(expected)
		case Read.F:
			var excess int64
			amounts := amountsOf(op)
			for account, balance := range amounts {
				excess += max(0, balance-expected[account])
			}
			misplaced.Points = append(misplaced.Points, workload.Point{At: op.Return, Value: float64(excess)})
		}
	}
	return workload.Chart{
		Caption: "How much money each read has in other accounts than the transfers acknowledged so far would leave " +
			"it in. Transfers under way and stale reads raise it for a moment. It stays up only where a transfer of " +
			"unknown outcome took effect, or one was lost or applied twice.",
		Lines: []workload.Line{misplaced},
	}
}
