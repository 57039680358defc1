package run

import (
	"os"
	"slices"

	"github.com/thesis/thesis/internal/agent/antithesis/discover"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/workload/commands"
	"github.com/thesis/thesis/internal/workload/template"
)

// checkTemplates refuses test templates that no world could run, as far as the mounts show that.
func (t *Test) checkTemplates() error {
	w := t.Profile.Workload
	if w.Type != commands.Antithesis.Name {
		return nil
	}
	found, whole := discover.Mounted(t.System)
	err := found.In(w.Template).Flawed()
	// An image may hold more, and so may the host, whose /opt a program sees.
	hasImage := slices.ContainsFunc(t.Services, func(s Service) bool { return s.Way == system.FromImage && !s.StandIn })
	if _, absent := os.Stat(template.Dir); whole && absent != nil && !hasImage {
		err = found.Check(w.Template)
	}
	if err == nil {
		return nil
	}
	return t.Project.RefuseTemplates(t.Profile, err)
}
