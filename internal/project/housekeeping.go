package project

import (
	"os"
	"path/filepath"
	"runtime"

	"github.com/thesis/thesis/internal/corpus"
)

// Housekeeping is the part of thesis.yaml that is not locked, since it changes
// no world and no verdict.
type Housekeeping struct {
	Retention corpus.Policy `json:"retention"`
	Limits    Limits        `json:"limits"`
}

// Limits protect the host from the project's runs.
type Limits struct {
	// Worlds bounds those that run at once, in all the project's runs together.
	Worlds *int `json:"worlds"`
	// MinFreeDisk is the room without which a run does not start.
	MinFreeDisk corpus.Size `json:"min_free_disk"`
}

var defaultHousekeeping = Housekeeping{Limits: Limits{MinFreeDisk: 100e6}}

// WorldsAtOnce is the limit for a run that asks for parallel worlds. Unless the
// project sets one, a run that is alone never waits.
func (l Limits) WorldsAtOnce(parallel int) int {
	if l.Worlds != nil {
		return *l.Worlds
	}
	return max(parallel, 4*runtime.GOMAXPROCS(0))
}

func (p *Project) checkHousekeeping() error {
	if keep := p.Retention.Keep; keep != nil && *keep < 0 {
		return p.At("retention", "keep").Errorf("keep must be 0 or more")
	}
	if worlds := p.Limits.Worlds; worlds != nil && (*worlds < 1 || *worlds > MaxWorlds) {
		return p.At("limits", "worlds").Errorf("worlds must be from 1 to %d", MaxWorlds)
	}
	return nil
}

// LoadHousekeeping reads it from a project whose test need not be valid. For a
// folder with no thesis.yaml, and beside an error, it returns the defaults.
func LoadHousekeeping(dir string) (Housekeeping, error) {
	for _, name := range fileNames {
		if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
			continue
		}
		p, _, err := read(dir)
		if err != nil {
			return defaultHousekeeping, err
		}
		return p.Housekeeping, nil
	}
	return defaultHousekeeping, nil
}
