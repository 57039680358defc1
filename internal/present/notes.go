package present

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// Ops counts operations by how they ended.
func Ops(c schema.OpCounts) string {
	return fmt.Sprintf("%s (%d succeeded, %d failed, %d unknown)",
		text.Plural(c.Total(), "operation"), c.Ok, c.Fail, c.Info)
}

// Note words a note, with the oracle that it is about.
func Note(n schema.Note) string {
	words := n.Text
	if n.Oracle != "" {
		words = n.Oracle + ": " + words
	}
	if n.Warning {
		words = "warning: " + words
	}
	return words
}

// Noted is the notes of one kind that a run's worlds have, as one of those worlds has them.
type Noted struct {
	World string
	Notes []schema.Note
	// Others counts the other worlds that have the kind.
	Others int
}

// Notes gathers what the worlds that passed let pass, warnings first. Of each kind it gives
// the notes of the world that counted the most.
func Notes(worlds []schema.Outcome) (all []Noted) {
	type kind struct {
		name, oracle string
		warning      bool
	}
	found := map[kind]int{}
	for _, w := range worlds {
		if w.Verdict != schema.Pass {
			continue
		}
		own := map[int][]schema.Note{}
		for _, n := range w.Notes {
			k := kind{n.Kind, n.Oracle, n.Warning}
			if _, known := found[k]; !known {
				found[k], all = len(all), append(all, Noted{Others: -1})
			}
			own[found[k]] = append(own[found[k]], n)
		}
		for at, notes := range own {
			if all[at].Others++; all[at].Others == 0 || total(notes) > total(all[at].Notes) {
				all[at].World, all[at].Notes = w.Name, notes
			}
		}
	}
	warns := func(n Noted) bool { return n.Notes[0].Warning }
	others := slices.DeleteFunc(slices.Clone(all), warns)
	return append(slices.DeleteFunc(all, func(n Noted) bool { return !warns(n) }), others...)
}

func total(notes []schema.Note) (sum int64) {
	for _, n := range notes {
		sum += n.Count
	}
	return sum
}

// Where names the world whose notes these are, and counts those that have the kind.
func (n Noted) Where() string {
	switch {
	case n.Others == 0:
		return n.World
	case total(n.Notes) == 0:
		return fmt.Sprintf("%s, one of %d", n.World, n.Others+1)
	}
	return fmt.Sprintf("%s, the worst of %d", n.World, n.Others+1)
}
