package compose

import (
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
)

var restarts = regexp.MustCompile(`^(|no|none|false|any|always|unless-stopped|on-failure(:\d+)?)$`)

func (r *reader) addLifecycle(svc *system.Service, config types.ServiceConfig, own extension) {
	svc.Lifecycle = system.Lifecycle{
		MayExit:   own.MayExit,
		PostStart: r.hooks(config, "post_start", config.PostStart),
		PreStop:   r.hooks(config, "pre_stop", config.PreStop),
	}
	r.addRestart(svc, config)
	r.addStop(&svc.Lifecycle, config)
	if own.MayExit && !svc.Restart {
		r.note(r.service(config.Name, extensionKey, "may_exit"),
			"service %s: may_exit does nothing without a restart policy", config.Name)
	}
}

// addRestart lets deploy.restart_policy replace restart as a whole, as Compose does.
func (r *reader) addRestart(svc *system.Service, config types.ServiceConfig) {
	if !restarts.MatchString(config.Restart) {
		r.fail(r.service(config.Name, "restart"), "name one of Compose's policies",
			"service %s: unknown restart policy%s",
			config.Name, suggest.For(config.Restart, []string{"no", "always", "on-failure", "unless-stopped"}))
	}
	condition, count, _ := strings.Cut(config.Restart, ":")
	attempts, _ := strconv.ParseUint(count, 10, 64)
	if config.Deploy != nil && config.Deploy.RestartPolicy != nil {
		policy := config.Deploy.RestartPolicy
		if condition, attempts = policy.Condition, 0; policy.MaxAttempts != nil {
			attempts = *policy.MaxAttempts
		}
		if !restarts.MatchString(condition) || strings.Contains(condition, ":") {
			r.fail(r.service(config.Name, "deploy", "restart_policy", "condition"), "name one of Compose's conditions",
				"service %s: unknown restart condition%s",
				config.Name, suggest.For(condition, []string{"none", "on-failure", "any"}))
		}
	}
	svc.Restart = !slices.Contains([]string{"", "no", "none", "false"}, condition)
	if condition == "on-failure" {
		svc.Lifecycle.OnFailure, svc.Lifecycle.Attempts = true, int(min(attempts, math.MaxInt32))
	}
}

func (r *reader) addStop(life *system.Lifecycle, config types.ServiceConfig) {
	if life.StopSignal = system.ParseSignal(config.StopSignal); life.StopSignal == 0 && config.StopSignal != "" {
		r.fail(r.service(config.Name, "stop_signal"), "give a name such as SIGINT, or a number from 1 to 64",
			"service %s: stop_signal is not a signal", config.Name)
	}
	if grace := config.StopGracePeriod; grace != nil && *grace < 0 {
		// Docker then waits for as long as it takes.
		life.StopGrace = new(24 * time.Hour)
	} else if grace != nil {
		life.StopGrace = new(time.Duration(*grace))
	}
}

func (r *reader) hooks(config types.ServiceConfig, key string, written []types.ServiceHook) (hooks []system.Hook) {
	at := r.service(config.Name, key)
	for _, h := range written {
		switch {
		case len(h.Command) == 0:
			r.fail(at, "give it one, or remove it", "service %s: a %s hook has no command", config.Name, key)
		case h.WorkingDir != "" && !path.IsAbs(h.WorkingDir):
			r.fail(at, "start it with /",
				"service %s: the working_dir of a %s hook is not an absolute path", config.Name, key)
		}
		if isRoot(h.User) && config.User != "" && !isRoot(config.User) {
			r.noteIf(system.AsProgram, config.Name, at,
				"service %s: a %s hook for root runs as the service's user, which owns its files here",
				config.Name, key)
		}
		env := h.Environment.ToMapping().Values()
		hooks = append(hooks, system.Hook{Command: h.Command, Env: env, User: h.User, WorkingDir: h.WorkingDir})
	}
	return hooks
}

func isRoot(user string) bool {
	name, _, _ := strings.Cut(user, ":")
	return name == "root" || name == "0"
}
