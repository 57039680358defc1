package lock

import (
	"strings"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/pkg/schema"
)

// Approve locks the project in dir as it is now, or in a dry run only says what that would move. With checksums,
// the path of a release's SHA256SUMS, it also locks the oracle of every platform there.
func Approve(dir, reason, checksums string, dryRun bool) (l schema.Lock, moved []string, err error) {
	if strings.TrimSpace(reason) == "" {
		return l, nil, schema.ConfigInvalid.Reason("--reason is missing").
			Try(`say why the lock moves: thesis oracles lock --reason "…"`)
	}
	p, err := project.Load(dir)
	if err != nil {
		return l, nil, err
	}
	s, err := Take(p)
	if err != nil {
		return l, nil, err
	}
	for _, name := range p.ProfileNames() {
		if scenario := p.Profiles[name].Scenario; scenario != nil {
			if err := scenario.Check(); err != nil {
				return l, nil, err
			}
		}
	}
	old, _, err := Read(p.Dir)
	if err == nil {
		moved = s.Drift(old)
	}
	l = s.Relock(old, reason)
	if checksums != "" {
		added, err := AddRelease(l, checksums)
		if err != nil {
			return l, nil, err
		}
		moved = append(moved, added...)
	}
	if dryRun {
		return l, moved, nil
	}
	return l, moved, Write(p.Dir, l)
}
