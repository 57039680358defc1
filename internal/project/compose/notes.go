package compose

import (
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
)

// note puts a line in the plan, once. The caller hides variables' values, as for a mistake.
func (r *reader) note(at spot, format string, args ...any) { r.noteOn(0, at, format, args...) }

// noteOn is note, for the backends with one of some features.
func (r *reader) noteOn(only system.Features, at spot, format string, args ...any) {
	note := system.Note{Text: text.OneLine(at.reason("", format, args...).Message), Only: only}
	if !r.noted[note] {
		r.noted[note] = true
		r.sys.Notes = append(r.sys.Notes, note)
	}
}
