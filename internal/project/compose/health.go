package compose

import (
	"time"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
)

// healthTimeout is Docker's default.
const healthTimeout = 30 * time.Second

func (r *reader) addHealth(svc *system.Service, config types.ServiceConfig) {
	svc.Health, svc.NoHealth = healthOf(config)
	if check := config.HealthCheck; svc.Health == nil && !svc.NoHealth && check != nil && check.Timeout != nil {
		svc.HealthTimeout = max(time.Duration(*check.Timeout), 0)
	}
	if svc.Health != nil && len(svc.Health.Command) == 0 {
		r.fail(r.service(config.Name, "healthcheck", "test"), "write it as in `test: [CMD, pg_isready]`",
			"service %s: healthcheck.test must be a string, or CMD or CMD-SHELL and then a command", config.Name)
	}
}

// healthOf returns a check with no command if the test is malformed.
func healthOf(config types.ServiceConfig) (health *system.Health, disabled bool) {
	check := config.HealthCheck
	switch {
	case check == nil:
		return nil, false
	case check.Disable, len(check.Test) > 0 && check.Test[0] == "NONE":
		return nil, true
	case len(check.Test) == 0:
		return nil, false
	}
	health = &system.Health{Timeout: healthTimeout}
	if check.Timeout != nil && *check.Timeout > 0 {
		health.Timeout = time.Duration(*check.Timeout)
	}
	switch command := check.Test[1:]; {
	case check.Test[0] == "CMD":
		health.Command = command
	case check.Test[0] == "CMD-SHELL" && len(command) > 0:
		health.Command = append([]string{"/bin/sh", "-c"}, command...)
	}
	return health, false
}
