package image

import (
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// Complete gives services the health checks, stop signals and shared volumes that Compose leaves to their images.
// images is by service, and lacks those that run a program. sys.Services must be the caller's own copy.
func Complete(sys *system.System, images map[string]Facts) error {
	shareVolumes(sys, images)
	for i := range sys.Services {
		if facts, ok := images[sys.Services[i].Name]; ok {
			takeFromImage(&sys.Services[i], facts)
		}
	}
	return checkHealthy(*sys)
}

func takeFromImage(svc *system.Service, image Facts) {
	svc.Lifecycle.StopSignal = cmp.Or(svc.Lifecycle.StopSignal, image.StopSignal)
	if svc.Health == nil && !svc.NoHealth && image.Health != nil {
		timeout := cmp.Or(svc.HealthTimeout, image.Health.Timeout)
		svc.Health = &system.Health{Command: image.Health.Command, Timeout: timeout}
	}
	if svc.Health != nil {
		// A copy, since the system as it was given is still to be digested.
		health := *svc.Health
		health.Exposed = image.Exposed
		svc.Health, svc.HealthPace = &health, svc.HealthPace.Or(image.HealthPace)
	}
}

// checkHealthy refuses, as Compose does, to wait for a health check that does not exist.
func checkHealthy(sys system.System) error {
	for _, svc := range sys.Services {
		for _, dep := range svc.DependsOn {
			if dep.Condition == system.Healthy && !dep.Optional &&
				sys.Services[slices.Index(sys.Names(), dep.Service)].Health == nil {
				return schema.ConfigInvalid.Reason(
					"%s: %s waits for %s to be healthy, but neither that service nor its image has a health check",
					svc.Origin, svc.Name, dep.Service).Try("give %s a healthcheck", dep.Service)
			}
		}
	}
	return nil
}
