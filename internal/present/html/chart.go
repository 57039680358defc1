package html

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/thesis/thesis/internal/judge/foreign"
	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/workload"
)

// The edges of a chart's plot. Its legend is above, and its axis below.
const (
	chartTop    = 48
	chartBottom = 228
	chartLeft   = gutter + 36
	chartRight  = pageWidth - 16
)

// addCharts draws each finding of a workload's oracle in that workload's own terms.
func (w *world) addCharts(ops []*history.Op, oracle string, options json.RawMessage) {
	for _, f := range w.Findings {
		if cmp.Or(builtin.OracleOf(f.Oracle), f.Oracle) == oracle {
			f.Chart = f.chart(foreign.Chart(ops, oracle, options, f.Witness))
		}
	}
}

// extent is a range of values.
type extent struct{ least, most float64 }

func (e *extent) include(v float64) { e.least, e.most = min(e.least, v), max(e.most, v) }

// between places a value between two edges, or in their middle if the range has only one.
func (e extent) between(v, from, to float64) float64 {
	if e.least == e.most {
		return (from + to) / 2
	}
	return from + (to-from)*min(max((v-e.least)/(e.most-e.least), 0), 1)
}

// plot places the points of a chart.
type plot struct{ records, values extent }

func (p plot) x(at int64) float64  { return p.records.between(float64(at), chartLeft, chartRight) }
func (p plot) y(v float64) float64 { return p.values.between(v, chartBottom-8, chartTop+8) }

// chart returns nil if there is no point to draw.
func (f *finding) chart(c workload.Chart) *drawing {
	none := extent{math.Inf(1), math.Inf(-1)}
	p, cited := plot{none, none}, f.Witness.Ops[:min(mostDrawn, len(f.Witness.Ops))]
	for _, line := range c.Lines {
		for _, at := range line.Points {
			p.records.include(float64(at.At))
			p.values.include(at.Value)
		}
	}
	if p.values == none {
		return nil
	}
	for _, op := range cited {
		p.records.include(float64(max(op.Invoke, op.Return)))
	}
	d := &drawing{Width: pageWidth, Height: chartBottom + 24, Label: c.Caption}
	for _, fault := range f.World.conditions.faults {
		if from, to := p.x(fault.From), p.x(fault.To); from < to {
			d.add(box("shade", from, chartTop, to-from, chartBottom-chartTop).titled(fault.Spec))
		}
	}
	d.add(p.axes()...)
	labelled := 0.0
	for _, op := range cited {
		x, name := p.x(max(op.Invoke, op.Return)), fmt.Sprint("#", op.Invoke)
		d.add(path("cited", "M%v %vV%v", x, chartTop-4, chartBottom).titled(name))
		if math.Abs(x-labelled) > textWidth(name)+8 {
			labelled = x
			d.add(label("blame middle", min(x, pageWidth-textWidth(name)/2), chartTop-8, name))
		}
	}
	legend := float64(chartLeft)
	for i, line := range c.Lines {
		class, sample := fmt.Sprint("quantity quantity-", i), "M%v 12h28"
		if line.Dots {
			class, sample = class+" dots", "M%v 12m20 0h0"
		}
		name := clip(30, line.Name)
		d.add(shape{Class: class, Path: p.trace(line)}.titled(name), path(class, sample, legend),
			label("", legend+34, 16, name))
		legend += textWidth(name) + 58
	}
	return d
}

func (p plot) axes() (shapes []shape) {
	number := func(v float64) string { return within(chartLeft-8, strconv.FormatFloat(v, 'f', -1, 64)) }
	for _, v := range []float64{p.values.least, p.values.most} {
		shapes = append(shapes, path("grid", "M%v %vH%v", chartLeft, p.y(v), chartRight),
			label("muted end", chartLeft-6, p.y(v)+4, number(v)))
	}
	first, last := "record #"+number(p.records.least), "#"+number(p.records.most)
	return append(shapes, label("muted", chartLeft, chartBottom+16, first),
		label("muted end", chartRight, chartBottom+16, last))
}

// trace draws each pixel of a line once, so that a page does not grow with its history and loses no outlier.
func (p plot) trace(line workload.Line) string {
	var marks strings.Builder
	drawn := map[point]bool{}
	for i, at := range line.Points {
		here := point{2 * math.Round(p.x(at.At)/2), 2 * math.Round(p.y(at.Value)/2)}
		// A line must also leave each column at its last value.
		leaves := !line.Dots && (i+1 == len(line.Points) || 2*math.Round(p.x(line.Points[i+1].At)/2) != here.x)
		switch {
		case drawn[here] && !leaves:
		case line.Dots || i == 0:
			marks.WriteString(trace("M%v %vh0", here.x, here.y))
		default:
			marks.WriteString(trace("H%vV%v", here.x, here.y))
		}
		drawn[here] = true
	}
	if !line.Dots && len(line.Points) > 0 {
		marks.WriteString(trace("H%v", chartRight))
	}
	return marks.String()
}
