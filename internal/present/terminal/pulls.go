package terminal

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/image/progress"
)

const (
	barWidth = 24
	// Where there is no terminal, the gap between a pull's lines doubles from firstGap to longestGap.
	firstGap   = 2 * time.Second
	longestGap = time.Minute
)

// pulls holds those that are under way, by image.
type pulls map[string]*pull

type pull struct {
	progress.Step
	said time.Time
	gap  time.Duration
}

// take reports whether a note is a step of a pull, and if so whether a plain line is due. Any other news of a pull,
// such as its end, takes its bar away.
func (p pulls) take(note string, now time.Time) (isStep, due bool) {
	image, step, isStep := progress.Parse(note)
	if !isStep {
		delete(p, image)
		return false, false
	}
	if p[image] == nil {
		p[image] = &pull{said: now, gap: firstGap}
	}
	one := p[image]
	if one.Step, due = step, now.Sub(one.said) >= one.gap; due {
		one.said, one.gap = now, min(2*one.gap, longestGap)
	}
	return true, due
}

// bars has a line for each pull. The name comes last, since a narrow screen cuts a line's end.
func (p pulls) bars() (lines []string) {
	for _, image := range slices.Sorted(maps.Keys(p)) {
		step, full := p[image].Step, 0
		if share := step.Got / step.Size; share > 0 {
			full = int(min(share, 1) * barWidth)
		}
		bar := strings.Repeat("=", full)
		lines = append(lines, fmt.Sprintf("[%-*s] %6.1f of %6.1f MB  %s", barWidth, bar, step.Got, step.Size, image))
	}
	return lines
}
