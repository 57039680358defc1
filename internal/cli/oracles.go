package cli

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	var reason, checksums string
	var dryRun bool
	relock := &cobra.Command{
		Use:   "lock --reason TEXT",
		Short: "Approve the test and its oracles as they are now",
		Example: `  thesis oracles lock --reason "add a profile that kills the leader"
  thesis oracles lock --reason "one lock for every platform" --checksums SHA256SUMS`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if checksums == "" && cmd.Flags().Changed("checksums") {
				return schema.ConfigInvalid.Reason("--checksums is empty").Try("give it the SHA256SUMS of a release")
			}
			return a.lock(reason, checksums, dryRun)
		},
	}
	relock.Flags().StringVar(&reason, "reason", "", "why the lock moves, for whoever reviews the diff")
	relock.Flags().StringVar(&checksums, "checksums", "",
		"also lock the oracle of every platform in this `file`, a release's SHA256SUMS")
	relock.Flags().BoolVar(&dryRun, "dry-run", false, "print what would move, and change nothing")
	return group("oracles", "Lock, verify and list the test's judges", relock, &cobra.Command{
		Use:     "verify",
		Short:   "Check the test and its oracles against the lock",
		Example: "  thesis oracles verify",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.verifyLock() },
	}, &cobra.Command{
		Use:     "list",
		Short:   "List the oracles that the profiles declare",
		Example: "  thesis oracles list --json",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.listOracles() },
	})
})

func (a *app) snapshot() (*project.Project, *lock.Snapshot, error) {
	p, err := project.Load(a.dir)
	if err != nil {
		return nil, nil, err
	}
	s, err := lock.Take(p)
	return p, s, err
}

type lockApproved struct {
	Schema string      `json:"schema"`
	DryRun bool        `json:"dry_run"`
	Moved  []string    `json:"moved"`
	Lock   schema.Lock `json:"lock"`
}

var oraclesLockDocument = declare[lockApproved]("thesis.oracles-lock/1", "oracles lock")

func (a *app) lock(reason, checksums string, dryRun bool) error {
	l, moved, err := lock.Approve(a.dir, reason, checksums, dryRun)
	if err != nil {
		return err
	}
	doc := oraclesLockDocument(lockApproved{DryRun: dryRun, Moved: append([]string{}, moved...), Lock: l})
	return a.show(doc, func(w io.Writer) {
		for _, line := range moved {
			fmt.Fprintln(w, line)
		}
		verb := doneOrWould(dryRun, "wrote", "write")
		fmt.Fprintf(w, "%s %s; commit it with the change that it approves\n", verb, lock.Path)
	})
}

type lockVerified struct {
	Schema   string         `json:"schema"`
	Verdict  schema.Verdict `json:"verdict"`
	ExitCode int            `json:"exit_code"`
	Lock     schema.Digest  `json:"lock"`
}

var oraclesVerifyDocument = declare[lockVerified]("thesis.oracles-verify/1", "oracles verify")

func (a *app) verifyLock() error {
	_, s, err := a.snapshot()
	if err == nil {
		_, err = s.Verify()
	}
	if err != nil {
		return err
	}
	digest, err := s.Digest()
	if err != nil {
		return err
	}
	return a.show(oraclesVerifyDocument(lockVerified{Verdict: schema.Pass, Lock: digest}), func(w io.Writer) {
		fmt.Fprintf(w, "%s matches: thesis.yaml, %s and %s\n",
			lock.Path, text.Plural(len(s.Programs), "program"), text.Plural(len(s.Files), "file"))
	})
}

type oraclesListed struct {
	Schema  string         `json:"schema"`
	Oracles []listedOracle `json:"oracles"`
	Locked  bool           `json:"locked"`
}

var oraclesListDocument = declare[oraclesListed]("thesis.oracles-list/1", "oracles list")

type listedOracle struct {
	Name     string        `json:"name"`
	Command  []string      `json:"command"`
	SHA256   schema.Digest `json:"sha256"`
	Profiles []string      `json:"profiles"`
}

func (a *app) listOracles() error {
	p, s, err := a.snapshot()
	if err != nil {
		return err
	}
	var listed []listedOracle
	for _, profile := range p.ProfileNames() {
		for _, o := range p.Profiles[profile].Oracles {
			entry := listedOracle{Name: o.Name, Command: o.Command, SHA256: s.DigestOf(o.Command)}
			if o.Command == nil {
				entry.Command = []string{lock.OracleName}
			}
			at := slices.IndexFunc(listed, func(l listedOracle) bool {
				return l.Name == o.Name && slices.Equal(l.Command, entry.Command)
			})
			if at < 0 {
				at, listed = len(listed), append(listed, entry)
			}
			listed[at].Profiles = append(listed[at].Profiles, profile)
		}
	}
	_, drift := s.Verify()
	return a.show(oraclesListDocument(oraclesListed{Oracles: listed, Locked: drift == nil}), func(w io.Writer) {
		t := terminal.Table(w)
		fmt.Fprintln(t, "oracle\tcommand\tsha256\tprofiles")
		for _, o := range listed {
			fmt.Fprintf(t, "%s\t%s\t%s\t%s\n",
				o.Name, text.OneLine(strings.Join(o.Command, " ")), o.SHA256.Short(), strings.Join(o.Profiles, ", "))
		}
		_ = t.Flush()
		fmt.Fprintln(w, cmp.Or(drift, fmt.Errorf("%s matches", lock.Path)))
	})
}
