// Package unready looks for the cause of a boot that failed, in what the services printed and how far they got.
// It changes only the words of a reason, and whose log is shown with it.
package unready

import (
	"cmp"
	"fmt"
	"net/netip"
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
	// LostFrames counts those that the switch dropped though no fault asked it to, and ForwardedFrames the others.
	LostFrames, ForwardedFrames int64
	// Redactor hides secrets before a line is cut short.
	Redactor *strings.Replacer
}

// cause is one finding. Its service, if it has one, is whose log to show.
type cause struct {
	service, what, hint string
	// sure marks one that needs no other after it, and vague one that only says where to look.
	sure, vague bool
	// guess marks one that rests on what a service printed.
	guess bool
}

func isSure(c *cause) bool { return c.sure }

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

// Explain adds to a world.not_ready its likely causes, and the hints that fit.
func Explain(why schema.Reason, w World) schema.Reason {
	q := newInquiry(why, w)
	causes := q.causes()
	shown := ""
	for i, found := range causes {
		if found.what != "" {
			why.Message += "; " + found.what
		}
		switch {
		case i == 0:
			why.Hint = found.hint
		case found.guess:
			why.Hint += "; if a log tells the cause, " + found.hint
		default:
			why.Hint += "; if that is not the cause, " + found.hint
		}
		if i == 0 || causes[0].vague {
			shown = cmp.Or(shown, found.service)
		}
	}
	if pass := q.late.StartedOn; pass.Service != "" && !slices.ContainsFunc(causes, isSure) {
		why.Hint = strings.TrimPrefix(why.Hint+"; ", "; ") + fmt.Sprintf(
			"%s was first started when the health check of %s passed before Docker would have run it: "+
				"if that was too soon, %s", why.Node, pass.Service, pass.Hint())
	}
	if shown != "" && shown != why.Node {
		if log := q.late.log; len(log) > 0 {
			why.Message += fmt.Sprintf("; the log of %s ends with %s", why.Node, quote(log[len(log)-1]))
		}
		why.Node = shown
	}
	return why
}

// causes lists what was measured, and then at most one guess.
func (q *inquiry) causes() []*cause {
	closed, logged := q.closedToClients(), q.logged()
	if closed != nil && closed.sure {
		return []*cause{closed}
	}
	answer := q.answer()
	if answer != nil && answer.vague && logged != nil && logged.sure {
		answer = nil
	}
	found := slices.DeleteFunc([]*cause{q.closedToServices(), q.looping(), answer, closed, q.lostFrames()},
		func(c *cause) bool { return c == nil })
	if logged == nil && (len(found) == 0 || found[0] == answer && answer.vague) {
		logged = cmp.Or(q.errorElsewhere(), q.startedEarly(), q.closedToAll())
	}
	unexplained := len(found) == 0 && (logged == nil || !logged.sure)
	if logged != nil {
		logged.guess, found = true, append(found, logged)
	}
	if symptom := q.symptom(); unexplained && symptom != nil {
		found = append(found, symptom)
	}
	return found
}

func newInquiry(why schema.Reason, w World) *inquiry {
	// An exec client has no State.
	q := &inquiry{World: w, why: why, late: &service{}}
	q.late.Name, q.late.Addresses = why.Node, system.Client.Addresses
	for _, state := range w.Services {
		s := &service{State: state, log: q.lines(state.Log)}
		s.Listens = slices.DeleteFunc(slices.Clone(s.Listens), func(l netip.AddrPort) bool {
			return l.Addr() == system.NameServer
		})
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

// logged finds a file or a name that a service said it lacks, the late one first.
func (q *inquiry) logged() *cause {
	for _, s := range slices.Concat([]*service{q.late}, q.needed, q.rest) {
		// One that is up, and that the late one does not need, may print what it likes.
		if slices.Contains(q.rest, s) && s.Booted && !s.Looping && (s.Health != nil || q.hasHint()) {
			continue
		}
		if found := cmp.Or(q.withheld(s), q.unresolved(s)); found != nil {
			return found
		}
	}
	return nil
}

// looping finds a service that keeps exiting. It may only be passing on the failure of one that it needs, so the
// farthest goes first.
func (q *inquiry) looping() *cause {
	all := slices.Concat([]*service{q.late}, q.needed, q.rest)
	slices.Reverse(all[:1+len(q.needed)])
	for _, s := range all {
		if s.Looping {
			return &cause{
				service: s.Name,
				what:    fmt.Sprintf("%s, and was restarted %s", s.LastExit, text.Plural(s.Restarts, "time")),
				hint:    fmt.Sprintf("correct what makes %s exit, which its log should show", s.Name),
			}
		}
	}
	return nil
}

func quote(line string) string { return "`" + text.Clip(strings.TrimSpace(line), 240) + "`" }
