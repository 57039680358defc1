package lock

import (
	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/script"
	"github.com/thesis/thesis/pkg/schema"
)

// addScenarios covers the text that the worlds will hold, so a checkout with
// other line ends is no drift. A file that a command names too is locked by its bytes.
func (s *Snapshot) addScenarios(p *project.Project) error {
	for _, name := range p.ProfileNames() {
		scenario := p.Profiles[name].Scenario
		if scenario == nil {
			continue
		}
		if f, named := s.files[scenario.File]; !named {
			source := []byte(scenario.Source)
			s.files[scenario.File], s.Files[scenario.File] = file{source, 0o644}, schema.Sum(source)
		} else if text, _ := script.Text(f.data); text != scenario.Source {
			return schema.LockDrift.Reason("%s changed while it was being read", scenario.File).Try("run the command again")
		}
	}
	return nil
}
