package verdict

import (
	"github.com/thesis/thesis/internal/judge/evidence"
	"github.com/thesis/thesis/pkg/schema"
)

// weighRefusedCalls returns a reason for each call that the host refused a service, if anything may have failed of it.
// Otherwise it only warns of them.
func weighRefusedCalls(e *evidence.Evidence, ops schema.OpCounts, found *findings) (reasons []schema.Reason) {
	for _, event := range e.Events {
		switch {
		case event.Type != schema.EventCallRefused:
		case ops.Fail+ops.Info == 0 && len(found.violations) == 0 && len(found.lacks) == 0:
			found.warn("call-refused", "%s; nothing was seen to fail of it", event.Message)
		default:
			reasons = append(reasons, schema.HostLacksPrivilege.
				Reason("something failed, perhaps for want of what Docker would give: %s", event.Message).
				Try("%s", event.Hint).At(event.Service))
		}
	}
	return reasons
}
