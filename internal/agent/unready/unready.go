// Package unready looks for the cause of a boot that failed, in what the services printed and how far they got.
// It changes only the words of a reason, and whose log is shown with it.
package unready

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// World is what is known of a world that never became ready.
type World struct {
	System   system.System
	Services []cluster.State
	// Screen is nil unless the services run the host's programs.
	Screen backend.Screened
	// LostFrames counts those that the switch dropped though no fault asked it to.
	LostFrames int64
	// Redactor hides secrets before a line is cut short.
	Redactor *strings.Replacer
}

// cause is one finding. Its service, if it has one, is whose log to show.
type cause struct{ service, what, hint string }

// service is a State, with what it said as lines.
type service struct {
	cluster.State
	log []string
	// said is its log, and then what its health check printed and what the reason quotes of it.
	said []string
}

// inquiry is about one reason.
type inquiry struct {
	World
	why schema.Reason
	// late is the service that the reason names.
	late *service
	// needed are those that it depends on or mentions, nearest first, and rest all others.
	needed, rest []*service
}

// Explain adds to a world.not_ready its most likely cause, and the hint that fits.
func Explain(why schema.Reason, w World) schema.Reason {
	q := newInquiry(why, w)
	hasHint := why.Hint != schema.WorldNotReady.Reason("").Hint
	found := cmp.Or(q.loopbackOnly(), q.firmCause(hasHint), q.lostFrames())
	if found == nil && !hasHint {
		// These are only likely, and give way to a hint that a client took from a node's own answer.
		found = cmp.Or(q.otherPort(), q.errorElsewhere(), q.startedEarly(), q.symptom())
	}
	if found == nil {
		return why
	}
	if found.what != "" {
		why.Message += "; " + found.what
	}
	if found.service != "" && found.service != why.Node {
		if log := q.late.log; len(log) > 0 {
			why.Message += fmt.Sprintf("; the log of %s ends with %s", why.Node, quote(log[len(log)-1]))
		}
		why.Node = found.service
	}
	if hasHint {
		return why.Try("%s; if that is not the cause, %s", found.hint, why.Hint)
	}
	return why.Try("%s", found.hint)
}

func newInquiry(why schema.Reason, w World) *inquiry {
	// An exec client has no State.
	q := &inquiry{World: w, why: why, late: &service{}}
	q.late.Name, q.late.Addresses = why.Node, []system.Address{{Prefix: system.EveryNetwork}}
	for _, state := range w.Services {
		s := &service{State: state, log: q.lines(state.Log)}
		if s.said = slices.Concat(s.log, q.lines(state.Check)); s.Name == why.Node {
			q.late = s
		} else {
			q.rest = append(q.rest, s)
		}
	}
	q.late.said = append(q.late.said, q.lines(why.Message)...)
	for queue := []*service{q.late}; len(queue) > 0; queue = queue[1:] {
		mentioned := queue[0].mentions()
		q.rest = slices.DeleteFunc(q.rest, func(s *service) bool {
			needs := s.isAmong(mentioned)
			if needs {
				q.needed, queue = append(q.needed, s), append(queue, s)
			}
			return needs
		})
	}
	return q
}

// lines returns the last few that are not empty. What a service printed long before has not held it up.
func (q *inquiry) lines(printed string) []string {
	const most = 60
	printed = colour.ReplaceAllString(q.Redactor.Replace(strings.ToValidUTF8(printed, "\ufffd")), "")
	lines := strings.FieldsFunc(printed, func(r rune) bool { return r == '\n' || r == '\r' })
	return lines[max(0, len(lines)-most):]
}

var (
	colour   = regexp.MustCompile("\x1b\\[[0-9;]*m")
	hostWord = regexp.MustCompile(`\w([\w.-]*\w)?`)
)

// mentions holds each word of a service's settings and output that could name another.
func (s *service) mentions() map[string]bool {
	all := slices.Concat(s.Entrypoint, s.Command, s.Env, s.said)
	for _, dep := range s.DependsOn {
		all = append(all, dep.Service)
	}
	if s.Health != nil {
		all = append(all, s.Health.Command...)
	}
	words := map[string]bool{}
	for _, word := range hostWord.FindAllString(strings.Join(all, " "), -1) {
		words[word] = true
	}
	return words
}

// isAmong reports whether some words hold one of a service's names or addresses.
func (s *service) isAmong(words map[string]bool) bool {
	names := []string{s.Name}
	for _, a := range s.Addresses {
		names = append(append(names, a.Prefix.Addr().String(), a.Generated), a.Names...)
	}
	return slices.ContainsFunc(names, func(name string) bool { return words[name] })
}

// firmCause finds what is wrong with a service whatever the clients saw, the late one first.
func (q *inquiry) firmCause(hasHint bool) *cause {
	all := slices.Concat([]*service{q.late}, q.needed, q.rest)
	for _, s := range all {
		// One that is up, and that the late one does not need, may print what it likes.
		if slices.Contains(q.rest, s) && s.Booted && !s.Looping && (s.Health != nil || hasHint) {
			continue
		}
		if found := cmp.Or(q.withheld(s), q.unresolved(s)); found != nil {
			return found
		}
	}
	// A service that exits may only be passing on the failure of one that it needs.
	slices.Reverse(all[:1+len(q.needed)])
	for _, s := range all {
		if s.Looping {
			return &cause{
				s.Name, fmt.Sprintf("%s, and was restarted %s", s.LastExit, text.Plural(s.Restarts, "time")),
				fmt.Sprintf("correct what makes %s exit, which its log should show", s.Name),
			}
		}
	}
	return nil
}

func quote(line string) string { return "`" + text.Clip(strings.TrimSpace(line), 240) + "`" }
