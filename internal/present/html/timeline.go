package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/present"
	"github.com/thesis/thesis/pkg/oracle"
)

const (
	laneHeight = 54
	barHeight  = 40
	// leastGap leaves room for an arrow, and for two rows of times under the axis.
	leastGap = 44
)

// bar is an operation or an event of a witness.
type bar struct {
	lane, class string
	// title is shortened to fit, and followed by blame; detail is the second line.
	title, blame, detail string
	link                 *logLink
	invoke               int64
	// end is nil if the bar goes on for ever.
	start, end *instant
	y          float64
}

// instant is one end of a bar. Order decides where it goes, as it does for the
// oracle; its time only labels it.
type instant struct {
	order, time int64
	x           float64
	// moments are the changes of conditions since the instant before.
	moments []int64
}

func (f *finding) bars() (bars []*bar) {
	for _, op := range f.Witness.Ops[:min(mostDrawn, len(f.Witness.Ops))] {
		b := &bar{
			lane: fmt.Sprint("client ", op.Process), class: "op", invoke: op.Invoke, link: f.OpLink(op),
			title: present.Excerpt(f.Finding, op, 56), detail: f.servedBy(op),
			start: &instant{order: 2*op.Invoke + 1, time: op.Start},
		}
		if op.Return != oracle.Never {
			b.end = &instant{order: 2*op.Return + 1, time: op.End}
		}
		if op.Type == oracle.Info {
			b.class, f.Dashed = b.class+" unsure", true
		}
		if blame := f.blame(op); blame != "" {
			b.class, b.blame = b.class+" blamed", "✕ "+blame
		}
		bars = append(bars, b)
	}
	for _, e := range f.Witness.Events[:min(mostDrawn, len(f.Witness.Events))] {
		bars = append(bars, &bar{
			lane: cmp.Or(e.Service, "thesis"), class: "op blamed", invoke: oracle.Never, link: f.EventLink(e),
			title: present.Event(e), detail: "at " + present.Seconds(e.Time), blame: "✕",
			start: &instant{order: 2 * e.Index, time: e.Time}, end: &instant{order: 2 * e.Index, time: e.Time},
		})
	}
	return bars
}

// arrange gives each instant the least room that its labels need, and then shares
// out what is left of the page. Operations take microseconds and lie seconds apart,
// so to scale they would be invisible.
func (f *finding) arrange(bars []*bar) (instants []*instant, a axis) {
	for _, b := range bars {
		if instants = append(instants, b.start); b.end != nil {
			instants = append(instants, b.end)
		}
	}
	mostGaps := 4
	if len(f.Witness.Ops) == 0 {
		// What led up to an event is the whole load.
		mostGaps = 10
		instants = append(instants, &instant{order: -1, time: min(0, instants[0].time)})
	}
	slices.SortStableFunc(instants, func(a, b *instant) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.time, b.time))
	})
	right := 0.0
	for i, at := range instants {
		if at.x = gutter + 36; i > 0 {
			before := instants[i-1]
			at.moments = f.World.conditions.moments(before.time, at.time)
			at.x = before.x + leastGap*float64(1+min(mostGaps, len(at.moments)))
		}
		for _, b := range bars {
			if b.end == at {
				at.x = max(at.x, b.start.x+b.width())
			}
			right = max(right, at.x, b.start.x+b.width())
		}
	}
	a = axis{from: instants[0].time, to: instants[len(instants)-1].time, right: max(pageWidth-8, right+40)}
	for _, at := range instants {
		at.x = gutter + 36 + (at.x-gutter-36)*(a.right-40-gutter-36)/(right-gutter-36)
	}
	a.place = func(time int64) float64 {
		i := slices.IndexFunc(instants, func(at *instant) bool { return at.time >= time })
		if i == 0 || instants[i].time == time {
			return instants[i].x
		}
		before, after := instants[i-1], instants[i]
		place, _ := slices.BinarySearch(after.moments, time)
		byTime := float64(time-before.time) / float64(after.time-before.time)
		byOrder := float64(place+1) / float64(len(after.moments)+1)
		return before.x + (after.x-before.x)*(0.7*byTime+0.3*byOrder)
	}
	return instants, a
}

func (b *bar) width() float64 {
	longest := 24
	if b.invoke == oracle.Never || strings.Contains(b.title, "[") {
		longest = 56
	}
	return 17 + max(textWidth(clip(longest, b.title)), textWidth(strings.TrimSpace(b.detail+"  "+b.blame)))
}

// timeline draws a witness with a lane for each client, under what went on meanwhile.
func (f *finding) timeline() *drawing {
	bars := f.bars()
	if len(bars) == 0 {
		return nil
	}
	instants, a := f.arrange(bars)
	d := &drawing{Width: a.right + 8, Label: "The witness on a time axis. The table and the steps below say the same."}
	top := f.World.conditions.drawRows(d, a, 4) + 6
	var lanes []string
	for _, b := range bars {
		if !slices.Contains(lanes, b.lane) {
			lanes = append(lanes, b.lane)
		}
		b.y = top + laneHeight*float64(slices.Index(lanes, b.lane)) + (laneHeight-barHeight)/2
	}
	bottom := top + laneHeight*float64(len(lanes))
	f.World.conditions.shade(d, a, top, bottom)
	f.Hatched = len(f.World.conditions.faultsIn(a.from, a.to)) > 0
	for i, lane := range lanes {
		y := top + laneHeight*(float64(i)+0.5)
		d.add(label("end", gutter-10, y+4, within(gutter-12, lane)), path("grid", "M%v %vH%v", gutter, y, a.right))
	}
	d.add(path("tick", "M%v %vH%v", gutter, bottom, a.right))
	drop := 0.0
	for i, at := range instants {
		text := fmt.Sprint("#", at.order/2)
		if f.Times.Known {
			text = f.Times.At(at.time)
		}
		if i > 0 && at.order == instants[i-1].order && at.time == instants[i-1].time {
			continue
		}
		if crowded := i > 0 && at.x-instants[i-1].x < textWidth(text)+8; crowded {
			drop = 14 - drop
		} else {
			drop = 0
		}
		d.add(path("grid", "M%v %vV%v", at.x, top, bottom+5+drop), label("middle muted", at.x, bottom+18+drop, text))
		d.Height = max(d.Height, bottom+26+drop)
	}
	f.drawPrecedence(d, bars)
	for _, b := range bars {
		right := a.right
		if b.end != nil {
			right = b.end.x
		}
		d.add(shape{Link: b.link, Parts: []shape{
			box(b.class, b.start.x, b.y, right-b.start.x, barHeight),
			label("strong", b.start.x+8, b.y+17, within(right-b.start.x-16, b.title)),
			label("muted", b.start.x+8, b.y+32, b.detail), label("strong blame end", right-8, b.y+32, b.blame),
		}}.titled(b.title))
	}
	return d
}

// drawPrecedence draws the steps which say that one operation finished before another began.
func (f *finding) drawPrecedence(d *drawing, bars []*bar) {
	type precedence struct {
		from, to point
		step     int
	}
	var arrows []precedence
	blocked := false
	for i, step := range f.Witness.Steps[:min(mostListed, len(f.Witness.Steps))] {
		if step.Edge == nil || step.Edge.Kind != "rt" {
			continue
		}
		a := slices.IndexFunc(bars, func(b *bar) bool { return b.invoke == step.Edge.From })
		b := slices.IndexFunc(bars, func(b *bar) bool { return b.invoke == step.Edge.To })
		if a >= 0 && b >= 0 && bars[a].end != nil {
			from := point{bars[a].end.x, bars[a].y + barHeight/2}
			to := point{bars[b].start.x - 1, bars[b].y + barHeight/2}
			arrows = append(arrows, precedence{from, to, i + 1})
			inTheWay := func(c *bar) bool { return from.x < c.start.x && c.start.x < to.x }
			blocked = blocked || slices.ContainsFunc(bars, inTheWay)
		}
	}
	for _, p := range arrows {
		if middle := (p.from.x + p.to.x) / 2; !blocked {
			shapes, _ := arrow(p.from, point{middle, p.from.y}, point{middle, p.to.y}, p.to, p.step)
			d.add(shapes...)
			continue
		}
		// With bars in the way, arrows run between the lanes.
		between, turn := p.to.y-laneHeight/2, point{p.to.x - 22, p.to.y}
		d.add(path("edge", "M%v %vh20V%vH%vV%vH%v", p.from.x, p.from.y, between, turn.x, p.to.y, p.to.x),
			arrowhead(turn, p.to))
		d.add(stepNumber(point{p.from.x + 20, p.from.y}, p.step)...)
	}
}
