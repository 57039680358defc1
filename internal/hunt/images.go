package hunt

import (
	"errors"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// images keeps a bisection from testing, at one commit, an image that was made from another.
type images struct {
	// rebuilt is set if a command runs at each commit, which may push to a tag.
	rebuilt bool
	// programs names the services that have run as programs, and unasked the tags that are taken from the cache.
	programs, unasked map[string]bool
}

// isNamed reports whether a test's nth service is the system's, and runs from an image that the checkout only names.
func isNamed(test *run.Test, n int) bool {
	svc, how := test.System.Services[n], test.Services[n]
	return how.Way == system.FromImage && !how.StandIn && svc.Build == nil && svc.Archive == ""
}

// admit refuses a commit at which such an image would take the place of a program.
func (m images) admit(test *run.Test) error {
	for i, svc := range test.Services {
		if svc.Way == system.AsProgram {
			m.programs[svc.Name] = true
		} else if m.programs[svc.Name] && isNamed(test, i) {
			return schema.ConfigInvalid.Reason("%s has no program here, and its image %s is not this commit's",
				svc.Name, svc.Source)
		}
	}
	return nil
}

// refresh has the registries asked again what their tags stand for.
func (m images) refresh(test *run.Test) {
	for i := range test.System.Services {
		if svc := &test.System.Services[i]; m.unasked[svc.Image] {
			svc.PullEvery = 0
		} else if m.rebuilt && isNamed(test, i) {
			svc.PullEvery = time.Nanosecond
		}
	}
}

// stopAsking reports whether err is the failure to refresh a tag, which is then refreshed no more.
func (m images) stopAsking(test *run.Test, err error) bool {
	why, _ := errors.AsType[schema.Reason](err)
	i := slices.Index(test.System.Names(), why.Node)
	if why.Code != schema.ImageUnavailable || i < 0 || test.System.Services[i].PullEvery != time.Nanosecond {
		return false
	}
	m.unasked[test.System.Services[i].Image] = true
	return true
}
