package html

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/thesis/thesis/internal/present"
	"github.com/thesis/thesis/pkg/oracle"
)

const (
	nodeWidth  = 260
	nodeGap    = 170
	lineHeight = 17
	mostLines  = 8
)

// edgeKinds says why the tail of an arrow must precede its head.
var edgeKinds = map[string]string{
	"ww": "ww: wrote first", "wr": "wr: was seen by", "rw": "rw: missed a write of", "rt": "rt: ended before",
	"process": "same client, earlier", "offset": "has a lower offset",
}

// graph draws the dependencies between transactions as a ring: along an upper
// row, and back along a lower. It is nil where the timeline's arrows say it all.
func (f *finding) graph() *drawing {
	steps := f.Witness.Steps[:min(mostListed, len(f.Witness.Steps))]
	var ops []oracle.Op
	place, needed, lines := map[int64]int{}, false, 0
	for _, step := range steps {
		if step.Edge == nil {
			continue
		}
		needed = needed || step.Edge.Kind != "rt"
		for _, invoke := range []int64{step.Edge.From, step.Edge.To} {
			i := slices.IndexFunc(f.Witness.Ops, func(op oracle.Op) bool { return op.Invoke == invoke })
			if _, placed := place[invoke]; !placed && i >= 0 && len(ops) < mostDrawn {
				place[invoke], ops = len(ops), append(ops, f.Witness.Ops[i])
				lines = max(lines, len(present.Steps(f.Oracle, f.Witness.Ops[i])))
			}
		}
	}
	if !needed || len(ops) < 2 {
		return nil
	}
	upper, height := max(2, (len(ops)+1)/2), float64(lineHeight*(1+min(mostLines+1, lines))+16)
	d := &drawing{
		Width: max(pageWidth, float64(upper)*(nodeWidth+nodeGap)-nodeGap+150),
		Label: "The transactions as a graph, in which an arrow means must come before. The steps below say the same.",
	}
	margin := (d.Width - float64(upper)*(nodeWidth+nodeGap) + nodeGap) / 2
	centres := make([]point, len(ops))
	for i, op := range ops {
		column, row := i, 0
		if i >= upper {
			column, row = len(ops)-1-i, 1
		}
		centres[i] = point{
			margin + float64(column)*(nodeWidth+nodeGap) + nodeWidth/2,
			24 + float64(row)*(height+90) + height/2,
		}
		d.Height = centres[i].y + height/2 + 24
		d.add(f.node(op, centres[i].x-nodeWidth/2, centres[i].y-height/2, height))
	}
	for i, step := range steps {
		if step.Edge == nil {
			continue
		}
		from, hasFrom := place[step.Edge.From]
		if to, hasTo := place[step.Edge.To]; hasFrom && hasTo && from != to {
			d.add(dependency(centres[from], centres[to], height, step.Edge.Kind, i+1)...)
		}
	}
	return d
}

func (f *finding) node(op oracle.Op, x, y, height float64) shape {
	heading := fmt.Sprintf("%s, client %d", f.servedBy(op), op.Process)
	parts := []shape{box("op", x, y, nodeWidth, height), label("muted", x+10, y+20, within(nodeWidth-16, heading))}
	lines := present.ExcerptSteps(f.Finding, op, 32)
	if len(lines) > mostLines+1 {
		lines = append(lines[:mostLines], fmt.Sprintf("and %d more steps", len(lines)-mostLines))
	}
	for i, line := range lines {
		parts = append(parts, label("strong", x+10, y+22+lineHeight*float64(i+1), within(nodeWidth-16, line)))
	}
	return shape{Link: f.OpLink(op), Parts: parts}.titled(present.Excerpt(f.Finding, op, 200))
}

// dependency joins two nodes by an arrow that keeps to its left, clear of one that comes back.
func dependency(a, b point, height float64, kind string, step int) []shape {
	length := math.Hypot(b.x-a.x, b.y-a.y)
	along := point{(b.x - a.x) / length, (b.y - a.y) / length}
	aside := point{along.y, -along.x}
	move := func(p, direction point, by float64) point { return point{p.x + direction.x*by, p.y + direction.y*by} }
	border := min(nodeWidth/2/math.Abs(along.x), height/2/math.Abs(along.y)) + 3
	from, to := move(a, along, border), move(b, along, -border)
	if a.y == b.y {
		from, to = move(from, aside, 12), move(to, aside, 12)
	}
	third := (length - 2*border) / 3
	bend := func(p point, by float64) point { return move(move(p, along, by), aside, 12) }
	shapes, middle := arrow(from, bend(from, third), bend(to, -third), to, step)
	text, class := cmp.Or(edgeKinds[kind], clip(22, kind)), "middle"
	if aside.x > 0.3 {
		class = ""
	} else if aside.x < -0.3 {
		class = "end"
	}
	at := move(middle, aside, 20)
	return append(shapes, label(class, at.x, at.y+4, text))
}
