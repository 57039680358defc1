package html

import (
	"fmt"
	"math"
	"unicode/utf8"
)

// The measures that drawings share, in pixels. Labels are in a fixed-width font.
const (
	pageWidth = 1080
	gutter    = 104
	charWidth = 7.3
)

// drawing is an SVG picture. Only a template turns it into markup, so its texts stay text.
type drawing struct {
	Width, Height float64
	// Label says what it shows, for a reader who cannot see it.
	Label  string
	Shapes []shape
}

// shape is a path, a text, or a link around other shapes.
type shape struct {
	Class, Path string
	X, Y        float64
	Text        string
	Title       string
	Link        *logLink
	Parts       []shape
}

// logLink leads to a row of a world's logs.
type logLink struct{ World, Mark string }

func (d *drawing) add(shapes ...shape) { d.Shapes = append(d.Shapes, shapes...) }

func path(class, format string, numbers ...float64) shape {
	return shape{Class: class, Path: trace(format, numbers...)}
}

// trace formats part of a path, with %v for each number.
func trace(format string, numbers ...float64) string {
	args := make([]any, len(numbers))
	for i, n := range numbers {
		args[i] = tenths(n)
	}
	return fmt.Sprintf(format, args...)
}

func box(class string, x, y, width, height float64) shape {
	return path(class, "M%v %vh%vv%vh%vz", x, y, width, height, -width)
}

func label(class string, x, y float64, text string) shape {
	return shape{Class: class, X: tenths(x), Y: tenths(y), Text: text}
}

func (s shape) titled(title string) shape {
	s.Title = clip(300, title)
	return s
}

func tenths(n float64) float64 { return math.Round(n*10) / 10 }

func textWidth(text string) float64 { return charWidth * float64(utf8.RuneCountInString(text)) }

// within shortens a text to a width.
func within(width float64, text string) string { return clip(int(width/charWidth), text) }

type point struct{ x, y float64 }

// arrow is a curve with a head, and with the number of its step at its middle.
func arrow(from, bend1, bend2, to point, step int) (shapes []shape, middle point) {
	middle = point{(from.x + 3*bend1.x + 3*bend2.x + to.x) / 8, (from.y + 3*bend1.y + 3*bend2.y + to.y) / 8}
	curve := path("edge", "M%v %vC%v %v %v %v %v %v", from.x, from.y, bend1.x, bend1.y, bend2.x, bend2.y, to.x, to.y)
	return append([]shape{curve, arrowhead(bend2, to)}, stepNumber(middle, step)...), middle
}

func arrowhead(from, tip point) shape {
	angle := math.Atan2(tip.y-from.y, tip.x-from.x)
	return path("head", "M%v %vL%v %vL%v %vz", tip.x, tip.y,
		tip.x-10*math.Cos(angle+0.4), tip.y-10*math.Sin(angle+0.4),
		tip.x-10*math.Cos(angle-0.4), tip.y-10*math.Sin(angle-0.4))
}

func stepNumber(at point, step int) []shape {
	return []shape{
		path("head", "M%v %va9 9 0 1 0 18 0a9 9 0 1 0-18 0", at.x-9, at.y),
		label("step middle", at.x, at.y+4, fmt.Sprint(step)),
	}
}
