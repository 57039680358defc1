package hunt

import (
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// images keeps a bisection from testing, at one commit, an image that was made from another.
type images struct {
	// rebuilt is set if a command runs at each commit, which may push to a tag.
	rebuilt bool
	// programs names the services that have run as programs.
	programs map[string]bool
}

// isNamed reports whether a test's nth service is the system's, and runs from an image that the checkout only names.
func isNamed(test *run.Test, n int) bool {
	svc, how := test.System.Services[n], test.Services[n]
	return how.Way == system.FromImage && !how.StandIn && svc.Build == nil && svc.Archive == ""
}

// admit refuses a commit at which an image would take the place of a program. It may not be this commit's, and the
// bug may show at another rate in it.
func (m images) admit(test *run.Test) error {
	for _, svc := range test.Services {
		if svc.Way == system.AsProgram {
			m.programs[svc.Name] = true
		} else if m.programs[svc.Name] {
			return schema.ConfigInvalid.Reason("%s would run from an image here, and as a program at other commits",
				svc.Name)
		}
	}
	return nil
}

// refresh has the registries asked again what their tags stand for.
func (m images) refresh(test *run.Test) {
	for i := range test.System.Services {
		if m.rebuilt && isNamed(test, i) {
			test.System.Services[i].Rebuilt = true
		}
	}
}
