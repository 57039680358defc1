package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:     "clean",
		Short:   "Tidy after runs that were killed, on Docker too, and seal their evidence",
		Example: "  thesis clean --dry-run",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.clean(cmd.Context(), dryRun) },
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return cmd
})

type cleanResult struct {
	Schema string `json:"schema"`
	conclusion
	DryRun    bool             `json:"dry_run"`
	Attempts  []cleanedAttempt `json:"attempts"`
	Leftovers []string         `json:"leftovers"`
	Engine    cleanedEngine    `json:"engine"`
}

var cleanDocument = declare[cleanResult]("thesis.clean/1", "clean")

// cleaning is what clean found. One thing that cannot be tidied stops no other.
type cleaning struct {
	cleanResult
	// found counts what needed tidying.
	found    int
	problems error
}

func (a *app) clean(ctx context.Context, dryRun bool) error {
	cl := &cleaning{cleanResult: cleanResult{DryRun: dryRun}}
	err := a.tidying(ctx, dryRun, func(c *corpus.Corpus, o *corpus.Owner) error { return a.cleanCorpus(c, o, cl) })
	if err != nil {
		return err
	}
	cl.conclusion = conclusionOf(errors.Join(cl.problems, a.cleanEngine(ctx, cl)))
	return a.showConclusion(cl.conclusion, cleanDocument(cl.cleanResult), func(w io.Writer) {
		if cl.found == 0 {
			fmt.Fprintln(w, "nothing to clean")
		}
	})
}

type cleanedAttempt struct {
	corpus.Attempt
	// Sealed is the run's id, once it has one.
	Sealed string `json:"run,omitempty"`
}

func (a *app) cleanCorpus(c *corpus.Corpus, o *corpus.Owner, cl *cleaning) error {
	// Scratch goes first: on a full disk, that makes the room to seal in.
	list := c.Leftovers
	if o != nil {
		list = o.RemoveLeftovers
	}
	leftovers, err := list()
	cl.found, cl.problems = cl.found+len(leftovers), errors.Join(cl.problems, err)
	if err == nil && len(leftovers) > 0 {
		verb := doneOrWould(cl.DryRun, "removed", "remove")
		a.say("%s %s of dead commands\n", verb, text.Plural(len(leftovers), "scratch file"))
	}
	attempts, err := c.Attempts()
	if err != nil {
		return err
	}
	cleaned := make([]cleanedAttempt, len(attempts))
	for i, attempt := range attempts {
		cleaned[i].Attempt = attempt
		name := ".live/" + text.OneLine(attempt.Name)
		if attempt.State == corpus.Running {
			a.say("left %s, which is running\n", name)
			continue
		}
		cl.found++
		switch err := attempt.Undecided(); {
		case err != nil:
			cl.problems = errors.Join(cl.problems, err)
		case o == nil:
			a.say("would seal %s as %s\n", name, schema.RunAbandoned)
		default:
			if cleaned[i].Sealed, err = o.SealAbandoned(attempt); err == nil {
				a.say("sealed %s as %s (%s)\n", name, cleaned[i].Sealed, schema.RunAbandoned)
			}
			cl.problems = errors.Join(cl.problems, err)
		}
	}
	cl.Attempts, cl.Leftovers = cleaned, leftovers
	return nil
}
