package compose

import (
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
)

// note puts a line in the plan, once. The caller hides variables' values, as for a mistake.
func (r *reader) note(at spot, format string, args ...any) { r.noteIf("", "", at, format, args...) }

// noteIf is note, for where a Compose service is run in one way.
func (r *reader) noteIf(way system.Way, service string, at spot, format string, args ...any) {
	note := system.Note{Text: text.OneLine(at.reason("", format, args...).Message)}
	if service != "" {
		note.If = system.Running{way: {service}}
	}
	if key := [2]string{note.Text, service}; !r.noted[key] {
		r.noted[key] = true
		r.sys.Notes = append(r.sys.Notes, note)
	}
}
