package compose

import (
	"cmp"
	"time"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
)

const (
	// healthTimeout is Docker's default.
	healthTimeout = 30 * time.Second
	// mostRetries is as good as endless, and keeps their total time from overflowing.
	mostRetries = 10_000
)

func (r *reader) addHealth(svc *system.Service, config types.ServiceConfig) {
	svc.Health, svc.NoHealth = healthOf(config)
	if check := config.HealthCheck; check != nil && !svc.NoHealth {
		svc.HealthPace = paceOf(*check)
	}
	if check := config.HealthCheck; svc.Health == nil && !svc.NoHealth && check != nil {
		svc.HealthTimeout = lengthOf(check.Timeout)
	}
	if svc.Health != nil && len(svc.Health.Command) == 0 {
		r.fail(r.service(config.Name, "healthcheck", "test"), "write it as in `test: [CMD, pg_isready]`",
			"service %s: healthcheck.test must be a string, or CMD or CMD-SHELL and then a command", config.Name)
	}
}

func paceOf(check types.HealthCheckConfig) system.HealthPace {
	pace := system.HealthPace{
		Interval: lengthOf(check.Interval), StartPeriod: lengthOf(check.StartPeriod),
		StartInterval: lengthOf(check.StartInterval),
	}
	if check.Retries != nil {
		pace.Retries = int(min(*check.Retries, mostRetries))
	}
	return pace
}

// lengthOf is 0, which to Docker means its default, for a time that is not set.
func lengthOf(d *types.Duration) time.Duration {
	if d == nil {
		return 0
	}
	return max(time.Duration(*d), 0)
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
	health = &system.Health{Timeout: cmp.Or(lengthOf(check.Timeout), healthTimeout)}
	switch command := check.Test[1:]; {
	case check.Test[0] == "CMD":
		health.Command = command
	case check.Test[0] == "CMD-SHELL" && len(command) > 0:
		health.Command = append([]string{"/bin/sh", "-c"}, command...)
	}
	return health, false
}
