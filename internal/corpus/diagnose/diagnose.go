// Package diagnose attributes each outcome that is neither PASS nor FAIL to a
// known problem, and groups those that have none. It only reads.
package diagnose

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/pkg/schema"
)

// Report is the diagnosis of a corpus.
type Report struct {
	// Runs counts those examined, abandoned ones too. Live ones were not examined.
	Runs   int `json:"runs"`
	Worlds int `json:"worlds"`
	Live   int `json:"live"`
	// Outcomes has every outcome that was neither PASS nor FAIL, oldest first.
	Outcomes []Outcome `json:"outcomes"`
	// Known counts the outcomes of each entry. One with none matches nothing.
	Known []Tally `json:"known"`
	// Unattributed groups the outcomes with no known cause, largest group first.
	Unattributed []Group `json:"unattributed"`
	// Unused names the entries that match nothing. It is empty unless the whole corpus, and some run, was examined.
	Unused []string `json:"unused"`
}

// Tally is a known problem, and how many outcomes match it.
type Tally struct {
	Problem
	Outcomes int `json:"outcomes"`
}

// Group is the unattributed outcomes that share a signature.
type Group struct {
	Signature Match `json:"signature"`
	Outcomes  int   `json:"outcomes"`
	// Example is the newest of them.
	Example Outcome `json:"example"`
	// Entry is YAML that, added to File, attributes them all.
	Entry string `json:"entry"`
}

// Run diagnoses the named runs or, with no name, every run that is not pruned or live.
func Run(
	ctx context.Context, c *corpus.Corpus, problems Problems, names []string, depth corpus.Depth,
) (*Report, error) {
	r := &Report{Outcomes: []Outcome{}, Unused: []string{}}
	// Attempts come first, so that a run that seals meanwhile is seen at least once.
	attempts, err := c.Attempts()
	if err != nil {
		return nil, err
	}
	x, err := c.Index()
	if err != nil {
		return nil, err
	}
	runs, err := x.Select(names)
	if err != nil {
		return nil, err
	}
	outcomes := make([][]Outcome, len(runs))
	err = c.ExamineAll(ctx, runs, depth, func(i int, b *corpus.Bundle, damage []corpus.Damage) {
		outcomes[i] = problems.ofRun(runs[i], damage, evidence{bundle: b})
	})
	if err != nil {
		return nil, err
	}
	r.Runs, r.Worlds, r.Outcomes = len(runs), countWorlds(runs), append(r.Outcomes, slices.Concat(outcomes...)...)
	if len(names) == 0 {
		if err := r.addAttempts(attempts, problems); err != nil {
			return nil, err
		}
		if err := r.addVanished(c, problems); err != nil {
			return nil, err
		}
	}
	r.Outcomes = withoutCopies(r.Outcomes)
	r.summarize(problems)
	for _, known := range r.Known {
		if known.Outcomes == 0 && len(names) == 0 && r.Runs > 0 {
			r.Unused = append(r.Unused, known.ID)
		}
	}
	return r, nil
}

func (r *Report) addAttempts(attempts []corpus.Attempt, problems Problems) error {
	for _, a := range attempts {
		if a.State == corpus.Running {
			r.Live++
			continue
		}
		v, err := a.Verdict()
		if err != nil {
			return err
		}
		if r.Runs++; len(a.Run.Merged) == 0 {
			r.Worlds += len(v.Worlds)
		}
		r.Outcomes = append(r.Outcomes, problems.attribute(outcomesOf(".live/"+a.Name, a.Run, v), evidence{})...)
	}
	return nil
}

func (r *Report) addVanished(c *corpus.Corpus, problems Problems) error {
	names, err := c.Vanished()
	why := schema.EvidenceDamaged.Reason("the journal says that this run started, and nothing else is left of it").
		Try("put its folder back, or record it as gone with `thesis sweep`")
	for _, name := range names {
		r.Runs++
		r.Outcomes = append(r.Outcomes, problems.attribute([]Outcome{{Run: name, Reason: why}}, evidence{})...)
	}
	return err
}

func (r *Report) summarize(problems Problems) {
	counts, groups := map[string]int{}, map[Match]int{}
	r.Known, r.Unattributed = []Tally{}, []Group{}
	for _, o := range r.Outcomes {
		for _, id := range o.Problems {
			counts[id]++
		}
		if o.Attributed() {
			continue
		}
		signature := Match{Code: o.Reason.Code, Profile: o.Profile, Node: o.Reason.Node, Fault: o.Reason.Fault}
		// A hunt expects worlds that cannot be tested, and accepting those must excuse no run.
		if o.Command != "run" {
			signature.Command = o.Command
		}
		i, seen := groups[signature]
		if !seen {
			i, groups[signature] = len(r.Unattributed), len(r.Unattributed)
			r.Unattributed = append(r.Unattributed, Group{Signature: signature})
		}
		r.Unattributed[i].Outcomes++
		r.Unattributed[i].Example = o
	}
	taken := map[string]bool{}
	for _, p := range problems {
		r.Known, taken[p.ID] = append(r.Known, Tally{p, counts[p.ID]}), true
	}
	slices.SortStableFunc(r.Unattributed, func(a, b Group) int { return b.Outcomes - a.Outcomes })
	for i, g := range r.Unattributed {
		r.Unattributed[i].Entry = g.entry(taken)
	}
}

// entry drafts the group's entry, under an id that is not taken.
func (g Group) entry(taken map[string]bool) string {
	m := g.Signature
	all := strings.Join([]string{string(m.Code), m.Command, m.Profile, m.Node, m.Fault}, " ")
	words := strings.FieldsFunc(all, func(r rune) bool { return strings.ContainsRune(" ._", r) })
	p := Problem{ID: strings.Join(words, "-"), Title: string(m.Code), Class: "untriaged", Match: m}
	for n := 2; taken[p.ID]; n++ {
		p.ID = fmt.Sprintf("%s-%d", strings.Join(words, "-"), n)
	}
	taken[p.ID] = true
	for _, info := range schema.Codes() {
		if info.Code == m.Code {
			p.Title = strings.TrimSuffix(strings.ReplaceAll(info.Meaning, "`", ""), ".")
		}
	}
	var text strings.Builder
	enc := yaml.NewEncoder(&text)
	enc.SetIndent(2)
	// Strings, written to memory, cannot fail to encode.
	_ = enc.Encode([]Problem{p})
	_ = enc.Close()
	return text.String()
}

// Ambiguous lists the outcomes that match more than one entry.
func (r *Report) Ambiguous() []Outcome {
	return slices.DeleteFunc(slices.Clone(r.Outcomes), func(o Outcome) bool { return len(o.Problems) < 2 })
}

// Err is nil if something was examined, and every outcome has a known cause.
func (r *Report) Err() error {
	if r.Runs == 0 {
		return schema.CorpusEmpty.Reason("there is no run to diagnose")
	}
	unknown := 0
	for _, g := range r.Unattributed {
		unknown += g.Outcomes
	}
	if unknown == 0 {
		return nil
	}
	return schema.OutcomeUnattributed.Reason("no known cause for %d of %d outcomes", unknown, len(r.Outcomes)).
		Try("mend each cause, or add its entry to %s and lock again", File)
}
