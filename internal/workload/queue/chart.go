package queue

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// chart draws running totals of the key on which the witness's last answer was given.
func chart(_ json.RawMessage, witness, all []oracle.Op) workload.Chart {
	var key string
	for _, op := range witness {
		if op.F != Enqueue.F {
			key = op.Key
		}
	}
	var waiting, repeats, strangers, unknown []workload.Point
	l := ledgerOf(key, all)
	for _, e := range l.lives {
		slices.SortFunc(e.deliveries, func(a, b oracle.Op) int { return cmp.Compare(a.Return, b.Return) })
		acknowledged := slices.DeleteFunc(slices.Clone(e.enqueues), func(op oracle.Op) bool {
			return op.Type != oracle.Ok
		})
		for _, op := range acknowledged {
			waiting = append(waiting, workload.Point{At: op.Return, Value: 1})
		}
		for i, op := range e.deliveries {
			switch {
			case len(e.enqueues) == 0 || op.Return < e.enqueues[0].Invoke:
				strangers = append(strangers, workload.Point{At: op.Return, Value: 1})
			case i >= len(e.enqueues):
				repeats = append(repeats, workload.Point{At: op.Return, Value: 1})
			case i < len(acknowledged):
				waiting = append(waiting, workload.Point{At: max(op.Return, acknowledged[i].Return), Value: -1})
			}
		}
	}
	for _, op := range l.ops {
		if mayHaveTaken(op) {
			unknown = append(unknown, workload.Point{At: op.Invoke, Value: 1})
		}
	}
	c := workload.Chart{Caption: "The acknowledged elements that were waiting in the queue. " +
		"Where none is lost, the drain leaves no more than there were dequeues of unknown outcome."}
	for _, line := range []workload.Line{
		{Name: "waiting", Points: waiting},
		{Name: "dequeues of unknown outcome", Points: unknown},
		{Name: "came out again", Points: repeats},
		{Name: "came out and not enqueued", Points: strangers},
	} {
		if len(line.Points) > 0 {
			line.Points = totals(line.Points, l.ops)
			c.Lines = append(c.Lines, line)
		}
	}
	return c
}

// totals turns changes into their running sum, from the first of some operations to the last.
func totals(changes []workload.Point, ops []oracle.Op) []workload.Point {
	changes = append(changes, workload.Point{At: ops[0].Invoke}, workload.Point{At: ops[len(ops)-1].Invoke})
	slices.SortFunc(changes, func(a, b workload.Point) int { return cmp.Compare(a.At, b.At) })
	var points []workload.Point
	total := 0.0
	for i, change := range changes {
		if total += change.Value; i == len(changes)-1 || changes[i+1].At != change.At {
			points = append(points, workload.Point{At: change.At, Value: total})
		}
	}
	return points
}
