package compose

import (
	"slices"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
)

func (r *reader) build(config types.ServiceConfig) *system.Build {
	b := config.Build
	if b == nil {
		return nil
	}
	build := &system.Build{
		Context: b.Context, Inline: b.DockerfileInline, Args: b.Args.ToMapping(), Target: b.Target,
		Network: b.Network, ExtraHosts: b.ExtraHosts.AsList(":"), NoCache: b.NoCache, Pull: b.Pull,
	}
	slices.Sort(build.ExtraHosts)
	if b.Dockerfile != "" {
		build.Dockerfile = absolute(b.Context, b.Dockerfile)
	}
	at := r.service(config.Name, "build")
	switch {
	case b.Dockerfile != "" && b.DockerfileInline != "":
		r.fail(at, "keep one", "service %s has both dockerfile and dockerfile_inline", config.Name)
	case remote.MatchString(b.Context):
		r.failImage(at, "clone it, and name that folder",
			"service %s: the build context is not a local folder", config.Name)
	case !exists(b.Context):
		r.failImage(at, "correct the path",
			"service %s: the build context %s does not exist", config.Name, r.vars.hide(r.name(b.Context)))
	case build.Dockerfile != "" && !isFile(build.Dockerfile):
		r.failImage(at, "correct the path",
			"service %s: %s does not exist", config.Name, r.vars.hide(r.name(build.Dockerfile)))
	}
	return build
}
