package diagnose

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

// Outcome is a world or a run that ended neither PASS nor FAIL.
type Outcome struct {
	// Run is an id, or .live/ATTEMPT for a run that was never sealed.
	Run     string `json:"run"`
	World   string `json:"world,omitempty"`
	Command string `json:"command,omitempty"`
	Profile string `json:"profile,omitempty"`
	// Reason is the root cause, and Also the codes that followed from it.
	Reason schema.Reason `json:"reason"`
	Also   []schema.Code `json:"also,omitempty"`
	// Asked says that the user asked for it, so it needs no entry.
	Asked bool `json:"asked,omitempty"`
	// Problems are the ids of the entries that match it.
	Problems []string `json:"problems,omitempty"`

	// shards are those of a merged run, and from is the one that played the world.
	shards []schema.MergedShard
	from   string
}

// Name is how commands name the world or run.
func (o Outcome) Name() string { return strings.TrimSuffix(o.Run+"/"+o.World, "/") }

// Attributed reports whether the outcome's cause is known.
func (o Outcome) Attributed() bool { return o.Asked || len(o.Problems) > 0 }

// asked are the codes of outcomes that the user asked for.
var asked = []schema.Code{schema.RunNarrowed, schema.RunShard, schema.RunInterrupted, schema.ReplayTooFew, schema.ReplayNoRate}

// outcomesOf lists what a verdict leaves to explain: each world that was no
// trial and, unless the run is one, each of its own reasons that no world has.
func outcomesOf(name string, run schema.Run, v schema.RunVerdict) (outcomes []Outcome) {
	origin := corpus.Origins(run)
	add := func(world string, reasons ...schema.Reason) {
		if len(reasons) == 0 {
			reasons = []schema.Reason{schema.InternalError.Reason("no reason was recorded")}
		}
		o := Outcome{
			Run: name, World: world, Command: run.Command, Profile: v.Profile, Reason: reasons[0], Asked: slices.Contains(asked, reasons[0].Code),
			shards: run.Merged, from: origin(world),
		}
		for _, r := range reasons[1:] {
			if r.Code != o.Reason.Code && !slices.Contains(o.Also, r.Code) {
				o.Also = append(o.Also, r.Code)
			}
		}
		outcomes = append(outcomes, o)
	}
	for _, w := range v.Worlds {
		if !w.Verdict.IsTrial() {
			add(w.Name, w.Reasons...)
		}
	}
	if v.Verdict.IsTrial() {
		return outcomes
	}
	for _, r := range v.Reasons {
		if !slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Reason.Code == r.Code }) {
			add("", r)
		}
	}
	if len(outcomes) == 0 {
		add("")
	}
	return outcomes
}

// evidence is what a match may consult besides the outcome itself.
type evidence struct {
	// bundle is nil for a run that is unsealed or cannot be opened.
	bundle *corpus.Bundle
	noLogs bool
}

func (ps Problems) attribute(outcomes []Outcome, ev evidence) []Outcome {
	for i, o := range outcomes {
		for _, p := range ps {
			if p.matches(o, ev) {
				outcomes[i].Problems = append(outcomes[i].Problems, p.ID)
			}
		}
	}
	return outcomes
}

func (p Problem) matches(o Outcome, ev evidence) bool {
	m := p.Match
	return m.Code == o.Reason.Code &&
		(m.Command == "" || m.Command == o.Command) &&
		(m.Profile == "" || m.Profile == o.Profile) &&
		(m.Node == "" || m.Node == o.Reason.Node) &&
		(p.message == nil || p.message.MatchString(o.Reason.Message)) &&
		(m.Fault == "" || ev.hasFault(o, m.Fault)) &&
		(p.log == nil || ev.hasLine(o, p.log))
}

// hasFault looks at the fault that the reason names, or else at the world's plan,
// or at what its scenario injected.
func (ev evidence) hasFault(o Outcome, kind string) bool {
	if o.Reason.Fault != "" || ev.bundle == nil || o.World == "" {
		return o.Reason.Fault == kind
	}
	plan, err := ev.bundle.Plan(o.World)
	if err == nil && plan.Scenario != nil {
		result, err := ev.bundle.Result(o.World)
		return err == nil && slices.ContainsFunc(result.Faults, func(f schema.RealizedFault) bool { return f.Kind == kind })
	}
	return err == nil && slices.ContainsFunc(plan.Faults, func(f schema.Fault) bool { return f.Kind == kind })
}

// hasLine searches the log of the node that the reason names, or else every log
// of the world or run. A log that cannot be read matches nothing.
func (ev evidence) hasLine(o Outcome, re *regexp.Regexp) bool {
	if slices.ContainsFunc(o.Reason.LogTail, re.MatchString) {
		return true
	}
	if ev.bundle == nil || ev.noLogs {
		return false
	}
	return slices.ContainsFunc(ev.bundle.Files(o.World), func(name string) bool {
		_, log, isLog := strings.Cut(name, "/"+schema.LogsDir+"/")
		if !isLog || o.Reason.Node != "" && log != o.Reason.Node+".log" {
			return false
		}
		r, err := ev.bundle.Open(name)
		if err != nil {
			return false
		}
		defer func() { _ = r.Close() }()
		return search(r, re)
	})
}

// search matches a line at a time, and a line over 64 KiB in pieces of that size.
func search(r io.Reader, re *regexp.Regexp) bool {
	for lines := bufio.NewReaderSize(r, 64<<10); ; {
		line, err := lines.ReadSlice('\n')
		if re.Match(bytes.TrimRight(line, "\r\n")) {
			return true
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return false
		}
	}
}

// ofRun attributes the outcomes of a run as corpus.Examine found it.
func (ps Problems) ofRun(e corpus.Entry, damage []corpus.Damage, ev evidence) []Outcome {
	var outcomes []Outcome
	for _, d := range damage {
		o := Outcome{Run: e.ID, Reason: schema.EvidenceDamaged.Reason("%s", d)}
		if e.Summary != nil {
			o.Command, o.Profile = e.Command, e.Profile
		}
		// One outcome stands for all the damage: the first that no entry explains, if there is one.
		if !slices.ContainsFunc(ps, func(p Problem) bool { return p.matches(o, ev) }) {
			outcomes = []Outcome{o}
			break
		}
		if outcomes == nil {
			outcomes = []Outcome{o}
		}
	}
	if ev.bundle != nil {
		outcomes = append(outcomes, outcomesOf(e.ID, ev.bundle.Run, ev.bundle.Verdict)...)
	}
	return ps.attribute(outcomes, ev)
}

// Attributed is the corpus.Attributed of these problems.
func (ps Problems) Attributed(e corpus.Entry, b *corpus.Bundle, damage []corpus.Damage, slim bool) bool {
	return !slices.ContainsFunc(ps.ofRun(e, damage, evidence{b, slim}), func(o Outcome) bool { return !o.Attributed() })
}
