package image

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// DefaultsOf returns what Merge needs of an image's settings.
func DefaultsOf(c Config) system.Defaults {
	return system.Defaults{Entrypoint: c.Entrypoint, Command: c.Cmd, Env: c.Env, User: c.User, WorkingDir: c.WorkingDir}
}

// Merge does what an engine does as it makes a container: it returns a service that has a Root with the command,
// environment, user and working folder that it runs with. Only HOME is left, since that comes from the image's files.
func Merge(svc system.Service) (system.Service, error) {
	image := svc.Root.Defaults
	if len(svc.Entrypoint) == 0 && len(svc.Command) == 0 {
		svc.Command = image.Command
	}
	if svc.Entrypoint == nil {
		svc.Entrypoint = image.Entrypoint
	}
	if slices.Equal(svc.Entrypoint, []string{""}) {
		svc.Entrypoint = nil
	}
	if words := slices.Concat(svc.Entrypoint, svc.Command); len(words) == 0 || words[0] == "" {
		return svc, schema.ConfigInvalid.Reason("%s: %s has no command to run, from the Compose file or from its image",
			svc.Origin, svc.Name).Try("give %s a command; setting entrypoint drops the image's own", svc.Name)
	}
	svc.Env, svc.User = environment(svc, image.Env), cmp.Or(svc.User, image.User)
	svc.WorkingDir = path.Join("/", cmp.Or(svc.WorkingDir, image.WorkingDir))
	return svc, nil
}

// environment lays the service's variables over the image's, and those over the defaults. A bare name unsets one.
func environment(svc system.Service, image []string) []string {
	defaults := []string{"PATH=" + system.DefaultPath, "HOSTNAME=" + svc.Hostname}
	env := system.WithEnv(defaults, slices.Concat(image, svc.Env, svc.Unset)...)
	return slices.DeleteFunc(env, func(entry string) bool { return !strings.Contains(entry, "=") })
}
