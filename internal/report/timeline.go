package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
)

const (
	laneHeight = 54
	barHeight  = 40
	// leastGap leaves room for a time under each instant.
	leastGap = 66
)

// bar is an operation or an event of a witness.
type bar struct {
	lane, class string
	lines       [2]string
	title       string
	link        *logLink
	invoke      int64
	// end is nil if the bar goes on for ever.
	start, end *instant
	y          float64
}

// instant is one end of a bar. Order decides where it goes, as it does for the
// oracle; its time only labels it.
type instant struct {
	order, time int64
	x           float64
}

func (f *finding) bars() (bars []*bar) {
	for _, op := range f.Witness.Ops[:min(mostDrawn, len(f.Witness.Ops))] {
		b := &bar{
			lane: fmt.Sprint("client ", op.Process), class: "op", invoke: op.Invoke, link: f.OpLink(op), title: describeOp(op),
			lines: [2]string{fit(32, describeOp(op)), f.servedBy(op)}, start: &instant{order: 2*op.Invoke + 1, time: op.Start},
		}
		if op.Return != oracle.Never {
			b.end = &instant{order: 2*op.Return + 1, time: op.End}
		}
		if op.Type != oracle.Ok {
			b.class += " unsure"
		}
		if blame := f.blame(op); blame != "" {
			b.class, b.lines[0] = b.class+" blamed", b.lines[0]+"  ✕ "+blame
		}
		bars = append(bars, b)
	}
	for _, e := range f.Witness.Events[:min(mostDrawn, len(f.Witness.Events))] {
		bars = append(bars, &bar{
			lane: cmp.Or(e.Service, "thesis"), class: "op blamed", invoke: oracle.Never, link: f.EventLink(e), title: describeEvent(e),
			lines: [2]string{"✕ " + fit(56, describeEvent(e)), "at " + seconds(e.Time)},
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
	if len(f.Witness.Ops) == 0 {
		// What led up to an event is the whole load.
		instants = append(instants, &instant{order: -1, time: min(0, instants[0].time)})
	}
	slices.SortStableFunc(instants, func(a, b *instant) int { return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.time, b.time)) })
	stage, right := f.World.stage, 0.0
	for i, at := range instants {
		if at.x = gutter + 36; i > 0 {
			before := instants[i-1]
			at.x = before.x + leastGap*(1+0.75*float64(min(4, len(stage.moments(before.time, at.time)))))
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
		moments := stage.moments(before.time, after.time)
		place, _ := slices.BinarySearch(moments, time)
		return before.x + (after.x-before.x)*float64(place+1)/float64(len(moments)+1)
	}
	return instants, a
}

func (b *bar) width() float64 { return 16 + max(textWidth(b.lines[0]), textWidth(b.lines[1])) }

// timeline draws a witness with a lane for each client, under what went on meanwhile.
func (f *finding) timeline() *drawing {
	bars := f.bars()
	if len(bars) == 0 {
		return nil
	}
	instants, a := f.arrange(bars)
	d := &drawing{Width: a.right + 8, Label: "The witness on a time axis. The table and the steps below say the same."}
	top := f.World.stage.drawRows(d, a, 4) + 6
	var lanes []string
	for _, b := range bars {
		if !slices.Contains(lanes, b.lane) {
			lanes = append(lanes, b.lane)
		}
		b.y = top + laneHeight*float64(slices.Index(lanes, b.lane)) + (laneHeight-barHeight)/2
	}
	bottom := top + laneHeight*float64(len(lanes))
	f.World.stage.shade(d, a, top, bottom)
	for i, lane := range lanes {
		y := top + laneHeight*(float64(i)+0.5)
		d.add(label("end", gutter-10, y+4, within(gutter-12, lane)), path("grid", "M%v %vH%v", gutter, y, a.right))
	}
	d.add(path("tick", "M%v %vH%v", gutter, bottom, a.right))
	for i, at := range instants {
		text := fmt.Sprint("#", at.order/2)
		if f.Timed {
			text = seconds(at.time)
		}
		if i == 0 || at.order != instants[i-1].order || at.time != instants[i-1].time {
			d.add(path("grid", "M%v %vV%v", at.x, top, bottom+5), label("middle muted", at.x, bottom+18, text))
		}
	}
	for _, b := range bars {
		right := a.right
		if b.end != nil {
			right = b.end.x
		}
		d.add(shape{Link: b.link, Parts: []shape{
			box(b.class, b.start.x, b.y, right-b.start.x, barHeight),
			label("strong", b.start.x+8, b.y+17, b.lines[0]), label("muted", b.start.x+8, b.y+32, b.lines[1]),
		}}.titled(b.title))
	}
	f.drawPrecedence(d, bars)
	d.Height = bottom + 26
	return d
}

// drawPrecedence draws the steps which say that one operation finished before another began.
func (f *finding) drawPrecedence(d *drawing, bars []*bar) {
	find := func(invoke int64) *bar {
		if i := slices.IndexFunc(bars, func(b *bar) bool { return b.invoke == invoke }); i >= 0 {
			return bars[i]
		}
		return nil
	}
	for i, step := range f.Witness.Steps[:min(mostListed, len(f.Witness.Steps))] {
		if step.Edge == nil || step.Edge.Kind != "rt" {
			continue
		}
		if a, b := find(step.Edge.From), find(step.Edge.To); a != nil && b != nil && a.end != nil {
			from, to := point{a.end.x, a.y + barHeight/2}, point{b.start.x - 1, b.y + barHeight/2}
			middle := (from.x + to.x) / 2
			shapes, _ := arrow(from, point{middle, from.y}, point{middle, to.y}, to, i+1)
			d.add(shapes...)
		}
	}
}
