package compose

import (
	"regexp"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
)

var restarts = regexp.MustCompile(`^(|no|false|always|unless-stopped|on-failure(:\d+)?)$`)

func (r *reader) addLifecycle(svc *system.Service, config types.ServiceConfig, _ extension) {
	svc.Restart = r.restart(config)
}

func (r *reader) restart(config types.ServiceConfig) bool {
	if !restarts.MatchString(config.Restart) {
		r.fail(r.service(config.Name, "restart"), "name one of Compose's policies",
			"service %s: unknown restart policy%s",
			config.Name, suggest.For(config.Restart, []string{"no", "always", "on-failure", "unless-stopped"}))
	}
	if config.Deploy != nil && config.Deploy.RestartPolicy != nil {
		return config.Deploy.RestartPolicy.Condition != "none"
	}
	return !slices.Contains([]string{"", "no", "false"}, config.Restart)
}
