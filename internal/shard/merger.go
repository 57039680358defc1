package shard

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/project/lock"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// Merger merges the shards that a user names: runs of the project, and archives.
type Merger struct {
	Dir      string
	Unlocked bool
	// Limit is the size past which an archive may not expand.
	Limit corpus.Size
	// Import adds an archive to the project's runs.
	Import func(ctx context.Context, file string, limit corpus.Size) (id string, _ corpus.ImportResult, _ error)
	Note   func(string)
}

// Merged is a merge that has ended.
type Merged struct {
	Ended
	// Command made its shards, and Whole is what they said of their run.
	Command string
	Whole   schema.Whole
}

// MergePlan is what a merge would find.
type MergePlan struct {
	Schema  string               `json:"schema"`
	Shards  []schema.MergedShard `json:"shards"`
	WouldBe schema.Verdict       `json:"would_be"`
	Reasons []schema.Reason      `json:"reasons"`
	Verdict schema.RunVerdict    `json:"-"`
}

// Merge imports the archives, and seals one run.
func (m Merger) Merge(ctx context.Context, args []string) (Merged, error) {
	req, names, err := m.request(ctx, args, func(_ *Request, archive string) ([]string, error) {
		id, _, err := m.Import(ctx, archive, m.Limit)
		return []string{id}, err
	})
	if err != nil {
		return Merged{}, err
	}
	return Conclude(ctx, corpus.Open(m.Dir), m.Note, func(c *corpus.Corpus) (*Merge, error) {
		return req.decideWith(ctx, c, names)
	})
}

// Plan is Merge that changes nothing.
func (m Merger) Plan(ctx context.Context, args []string) (MergePlan, error) {
	scratch, err := os.MkdirTemp("", "thesis-merge-")
	if err != nil {
		return MergePlan{}, err
	}
	defer os.RemoveAll(scratch)
	req, names, err := m.request(ctx, args, func(req *Request, archive string) ([]string, error) {
		return nil, req.extract(archive, scratch, m.Limit)
	})
	if err != nil {
		return MergePlan{}, err
	}
	c := corpus.Open(m.Dir)
	release, err := share(ctx, c, m.Note)
	if err != nil {
		return MergePlan{}, err
	}
	defer release()
	merge, err := req.decideWith(ctx, c, names)
	if err != nil {
		return MergePlan{}, err
	}
	return MergePlan{
		Shards: merge.Run.Merged, WouldBe: merge.Verdict, Verdict: merge.RunVerdict,
		Reasons: append([]schema.Reason{}, merge.Reasons...),
	}, nil
}

// request gives each archive among args to open, and returns the names of the runs that are still to
// be gathered. A damaged archive is one more problem, so that it cannot hide another shard's FAIL.
func (m Merger) request(
	ctx context.Context, args []string, open func(req *Request, archive string) (names []string, _ error),
) (req Request, names []string, _ error) {
	p, err := project.Load(m.Dir)
	if err == nil {
		req.Lock, err = ApprovedLock(p, m.Unlocked)
	}
	if err != nil {
		return req, nil, err
	}
	for _, arg := range args {
		if !strings.HasSuffix(arg, ".tar.zst") {
			names = append(names, arg)
		} else if _, err := os.Stat(arg); err != nil {
			req.Problems = append(req.Problems, schema.MergeMissing.Reason("%v", err))
		} else if opened, err := open(&req, arg); err == nil {
			names = append(names, opened...)
		} else {
			why := schema.ReasonOf(fmt.Errorf("%s: %w", arg, err), schema.HostError)
			if why.Code == schema.ConfigInvalid {
				why.Code = schema.EvidenceDamaged
			}
			req.Problems = append(req.Problems, why)
		}
		if ctx.Err() != nil {
			return req, nil, context.Cause(ctx)
		}
	}
	return req, names, nil
}

// ApprovedLock returns the lock that a project matches, or nil if it is to be skipped.
func ApprovedLock(p *project.Project, unlocked bool) (*schema.Lock, error) {
	if unlocked {
		return nil, nil //nolint:nilnil // No lock is what was asked for.
	}
	snapshot, err := lock.Take(p)
	if err != nil {
		return nil, err
	}
	approved, err := snapshot.Approved()
	return &approved, err
}

// Conclude seals the merge that decide returns. Nothing moves the runs of the corpus meanwhile.
func Conclude(
	ctx context.Context, c *corpus.Corpus, note func(string), decide func(*corpus.Corpus) (*Merge, error),
) (Merged, error) {
	release, err := share(ctx, c, note)
	if err != nil {
		return Merged{}, err
	}
	defer release()
	m, err := decide(c)
	if err != nil {
		return Merged{}, err
	}
	note("merging " + text.Plural(len(m.Run.Merged), "shard"))
	dir, err := m.Seal(ctx, c)
	sealed := &run.Sealed{RunVerdict: m.RunVerdict, Dir: dir, Results: m.Results}
	return Merged{Ended{sealed, err}, m.Run.Command, m.Whole}, nil
}

func share(ctx context.Context, c *corpus.Corpus, note func(string)) (release func(), _ error) {
	return c.Share(ctx, func(what string) { note("waiting for " + what) })
}
