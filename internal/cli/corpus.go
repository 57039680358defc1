package cli

import (
	"context"
	"encoding"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/text/suggest"
	"github.com/thesis/thesis/pkg/schema"
)

func (a *app) waiting(what string) { fmt.Fprintln(a.log, "waiting for", what) }

// reading runs do while nothing moves the project's sealed runs.
func (a *app) reading(ctx context.Context, do func(*corpus.Corpus) error) error {
	c := corpus.Open(a.dir)
	release, err := c.Share(ctx, a.waiting)
	if err != nil {
		return err
	}
	defer release()
	return do(c)
}

// owning runs do as the one command that may move sealed runs.
func (a *app) owning(ctx context.Context, do func(*corpus.Owner) error) error {
	o, err := corpus.Open(a.dir).Own(ctx, a.waiting)
	if err != nil {
		return err
	}
	defer o.Release()
	return do(o)
}

// tidying is owning for a command that has --dry-run. The Owner is nil for a dry
// run, and where there is no corpus to tidy, so that none is made.
func (a *app) tidying(ctx context.Context, dryRun bool, do func(*corpus.Corpus, *corpus.Owner) error) error {
	if _, err := os.Lstat(corpus.Open(a.dir).Dir()); dryRun || os.IsNotExist(err) {
		return a.reading(ctx, func(c *corpus.Corpus) error { return do(c, nil) })
	}
	return a.owning(ctx, func(o *corpus.Owner) error { return do(o.Corpus, o) })
}

// doneOrWould words what was done or, in a dry run, would be.
func doneOrWould(dryRun bool, done, do string) string {
	if dryRun {
		return "would " + do
	}
	return done
}

// optional is a flag whose value is nil until it is given.
type optional[T any, P interface {
	*T
	encoding.TextUnmarshaler
}] struct {
	to   **T
	kind string
}

func (o optional[T, P]) Set(text string) error {
	*o.to = new(T)
	return P(*o.to).UnmarshalText([]byte(text))
}

func (o optional[T, P]) String() string {
	if *o.to == nil {
		return ""
	}
	return fmt.Sprint(**o.to)
}

func (o optional[T, P]) Type() string { return o.kind }

// runFilter selects runs by their verdict, profile and start.
type runFilter struct {
	verdicts     []string
	profile      string
	since, until string
}

func (f *runFilter) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.profile, "profile", "", "only runs of the profile with this `name`")
	cmd.Flags().StringVar(&f.since, "since", "",
		"only runs that started at or after this `time`: 2026-12-25, an RFC 3339 time, or an age such as 7d")
	cmd.Flags().StringVar(&f.until, "until", "", "only runs that started by this `time`; a date is included whole")
}

// compile returns the filter as a test. A run with no summary passes only an empty filter.
func (f *runFilter) compile() (func(*schema.Summary) bool, error) {
	known := []string{schema.Pass.String(), schema.Fail.String(), schema.Inconclusive.String(),
		schema.BudgetExhausted.String(), schema.ConfigError.String()}
	var verdicts []string
	for _, text := range f.verdicts {
		name := strings.ToUpper(strings.ReplaceAll(strings.TrimSpace(text), "-", "_"))
		if !slices.Contains(known, name) {
			return nil, schema.ConfigInvalid.Reason("--verdict: no run ends %q%s", text, suggest.For(name, known))
		}
		verdicts = append(verdicts, name)
	}
	since, _, err := moment("--since", f.since)
	if err != nil {
		return nil, err
	}
	_, until, err := moment("--until", f.until)
	return func(s *schema.Summary) bool {
		if s == nil {
			return len(verdicts) == 0 && f.profile == "" && f.since == "" && f.until == ""
		}
		return (len(verdicts) == 0 || slices.Contains(verdicts, s.Verdict.String())) &&
			(f.profile == "" || f.profile == s.Profile) &&
			(f.since == "" || !s.Started.Before(since)) && (f.until == "" || !s.Started.After(until))
	}, err
}

// moment reads a time, and returns its first and last instants.
func moment(flag, text string) (first, last time.Time, err error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil || text == "" {
		return day, day.AddDate(0, 0, 1).Add(-1), nil
	}
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, t, nil
	}
	age, err := corpus.ParseAge(text)
	if err != nil {
		const wanted = "a date such as 2026-12-25, a time such as 2026-12-25T09:00:00Z, or an age such as 7d"
		return first, last, schema.ConfigInvalid.Reason("%s: %q is not %s", flag, text, wanted)
	}
	first = time.Now().Add(-time.Duration(age))
	return first, first, nil
}

func utc(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05Z") }
