package embedded

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

// shortfall is a backend.Shortfall, and how to tell that it mattered.
type shortfall struct {
	backend.Shortfall
	// pattern matches, in any case, how a program complains of it. It is empty if none would.
	pattern string
	// quiet keeps it from the user until then, since nearly every service has it.
	quiet bool
}

// refusal follows the name of a call that the kernel refused. A traceback has it a line or two further on.
const refusal = `(.*\n){0,2}.*(not permitted|invalid argument|EPERM|EINVAL)`

const (
	wantsIDs = `(chown|chgrp|(chang|preserv|set)\w* (the )?(owner|group)|set(res|re|e|fs)?[ug]id|(set|init)groups|` +
		`supplement\w+ groups|switching to|drop\w* (root )?priv)` + refusal +
		`|must be (run |started )?(as |by )?(the )?(root|super-?user|suid|setuid)|(needs?|requires?) (to be |to run as )?root|` +
		`only root|non-root users|\bsu: (authentication|incorrect|must)|\bsudo: .*(uid|root|password)`
	wantsRawSockets = `ping.*(not permitted|permission denied)|(raw|icmp|packet).?(sock|: )` + refusal
	wantsHostLimits = `(nice|priority|sched_set|mbind|mempolicy|rlimit|ulimit|oom_score)(` + refusal + `|.*denied)`
)

// hostBound are the capabilities that, in a user namespace, do not lift the host's limits.
const hostBound system.Capabilities = 1<<unix.CAP_SYS_NICE | 1<<unix.CAP_SYS_RESOURCE

// idsCure is the variable in which the agent is told how its host could get more ids.
const idsCure = "THESIS_IDS_CURE"

const useDocker = "use --backend docker"

// limitShortfalls lists those that are known without a service's image.
func limitShortfalls(svc system.Service) (all []shortfall) {
	add := func(pattern, cure, format string, args ...any) {
		what := svc.Name + " " + fmt.Sprintf(format, args...)
		all = append(all, shortfall{Shortfall: backend.Shortfall{Service: svc.Name, What: what, Cure: cure}, pattern: pattern})
	}
	given := limitsOf(svc, raisesLimits())
	for i, wanted := range wantedLimits(svc) {
		if given[i] != wanted {
			add(atLimit[wanted.Name], "raise the hard limit of "+wanted.Name+" in /etc/security/limits.conf, or "+useDocker,
				"has its ulimit %s lowered to this host's hard limit of %d", wanted.Name, given[i].Hard)
		}
	}
	if bound := svc.Capabilities(0) & hostBound; bound != 0 {
		add(wantsHostLimits, useDocker, "stays within this host's limits and priorities, though it adds %s",
			strings.Join(bound.Names(), " and "))
	}
	return all
}

// shortfallsOf lists all of a service's.
func shortfallsOf(svc system.Service, as account, ids idmap.Map) (all []shortfall) {
	cure := cmp.Or(os.Getenv(idsCure), "run thesis doctor") + ", or " + useDocker
	add := func(pattern, cure string, quiet bool, what string) {
		all = append(all, shortfall{backend.Shortfall{Service: svc.Name, What: what, Cure: cure}, pattern, quiet})
	}
	switch {
	case !svc.FromImage():
		return limitShortfalls(svc)
	case as.ForRoot:
		add(wantsIDs, cure, false,
			fmt.Sprintf("%s runs as uid %d in place of root, since this host gives it a single user id", svc.Name, as.UID))
	case ids.Kind == idmap.Single:
		add(wantsIDs, cure, true, fmt.Sprintf("this host gives %s a single user id", svc.Name))
	case !as.Real:
		add(wantsIDs+"|permission denied", "give it a lower `user`, or "+useDocker, false, fmt.Sprintf(
			"%s has the files of root, since its ids %d:%d are beyond this host's range", svc.Name, as.UID, as.GID))
	case len(as.lacks) > 0:
		add("permission denied", "give it a lower group, or "+useDocker, false,
			fmt.Sprintf("%s is not in the groups %v, which are beyond this host's range", svc.Name, as.lacks))
	}
	if !managesNetwork(svc) && rightsOf(svc, as).Capabilities&networkCapabilities != 0 {
		add(wantsRawSockets, "give "+svc.Name+" `cap_add: [NET_RAW]`", true,
			svc.Name+" has raw sockets only if it asks for them")
	}
	return append(all, limitShortfalls(svc)...)
}
