package project

import "github.com/thesis/thesis/internal/project/compose"

// ComposeOptions says how to load the system that a profile tests.
func (p *Project) ComposeOptions(profile *Profile) compose.Options {
	return compose.Options{Dir: p.Dir, Files: p.Compose, Env: profile.Env, NeedsEnv: true, Profiles: p.ComposeProfiles, LeaveOut: p.LeaveOut}
}
