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
	// ofRoot marks the lack of root, which is suspected of any boot that fails, and counts even if nothing exits.
	ofRoot bool
	// ofIDs marks the lack of other ids. A refused idCall tells of it, or refusedIDs where those are not watched.
	ofIDs bool
}

// refusal follows the name of a call that the kernel refused. A traceback has it a line or two further on.
const refusal = `(.*\n){0,2}.*(not permitted|invalid argument|EPERM|EINVAL)`

const (
	refusedIDs = `(chown|chgrp|(chang|preserv|set)\w* (the )?owner|changing group|set(res|re|e|fs)?[ug]id|` +
		`(set|init)groups|supplement\w+ groups|failed switching to|drop\w* (root )?priv)` + refusal
	wantsRoot = `must be (run |started )?(as |by )?(the )?(root|super-?user|suid|setuid)\b|only root (can|may)` +
		`|non-root users|(needs?|requires?) (to (be|run|be run) (as )?root\b|root (priv|perm|access))` +
		`|(needs?|requires?) super-?user|\bsu: (authentication|incorrect|must)|\bsudo: .*(uid|root|password|sudoers)`
	// From its own user namespace, a command cannot follow the links in a service's /proc, nor read its memory.
	wantsProcesses  = `/proc/\d+/.*permission denied|ptrace.*not permitted`
	wantsRawSockets = `\bping6?: .*(not permitted|are you root)|` +
		`(raw socket|SOCK_RAW|AF_PACKET|listen ip[46]?:)(.*\n){0,2}.*(not permitted|EPERM)`
	wantsHostLimits = `(\bnice\b|priority|sched_set|mbind|mempolicy|rlimit|ulimit|oom_score)(` + refusal + `|.*denied)`
)

// hostBound are the capabilities that, in a user namespace, do not lift the host's limits.
const hostBound system.Capabilities = 1<<unix.CAP_SYS_NICE | 1<<unix.CAP_SYS_RESOURCE

// idsCure is the variable in which the agent is told how its host could get more ids.
const idsCure = "THESIS_IDS_CURE"

const orDocker = ", or use --backend docker"

func lack(svc system.Service, pattern, cure, format string, args ...any) shortfall {
	what := svc.Name + " " + fmt.Sprintf(format, args...)
	return shortfall{Shortfall: backend.Shortfall{Service: svc.Name, What: what, Cure: cure}, pattern: pattern}
}

func lackOfIDs(svc system.Service, pattern, cure, what string) shortfall {
	s := lack(svc, pattern, cure, "%s", what)
	s.ofIDs = true
	return s
}

// limitShortfalls lists those that are known without a service's image.
func limitShortfalls(svc system.Service) (all []shortfall) {
	given := limitsOf(svc)
	for i, wanted := range wantedLimits(svc) {
		if given[i] != wanted {
			all = append(all, lack(svc, atLimit[wanted.Name],
				"raise the hard limit of "+wanted.Name+" in /etc/security/limits.conf"+orDocker,
				"has its ulimit %s lowered to this host's hard limit of %d", wanted.Name, given[i].Hard))
		}
	}
	if bound := svc.Capabilities(0) & hostBound; bound != 0 {
		all = append(all, lack(svc, wantsHostLimits, "do without that"+orDocker,
			"stays within this host's limits and priorities, though it adds %s", strings.Join(bound.Names(), " and ")))
	}
	return all
}

// shortfallsOf lists all of a service's.
func shortfallsOf(svc system.Service, as account, ids idmap.Map) []shortfall {
	all := limitShortfalls(svc)
	if !svc.FromImage() {
		return all
	}
	if !managesNetwork(svc) && rightsOf(svc, as).Capabilities&networkCapabilities != 0 {
		all = append(all, lack(svc, wantsRawSockets, "give "+svc.Name+" `cap_add: [NET_RAW]`",
			"has raw sockets only if it asks for them"))
	}
	moreIDs := cmp.Or(os.Getenv(idsCure), "run thesis doctor") + orDocker
	wider := "give it lower ids, or widen your range in /etc/subuid and /etc/subgid" + orDocker
	switch {
	case as.ForRoot:
		root := lackOfIDs(svc, wantsRoot, moreIDs,
			fmt.Sprintf("runs as uid %d in place of root, since this host has a single uid", as.UID))
		root.ofRoot = true
		return append(all, root, lack(svc, wantsProcesses, moreIDs,
			"has processes that its commands cannot look into, since this host has a single uid"))
	case ids.Kind == idmap.Single:
		return append(all, lackOfIDs(svc, wantsRoot, moreIDs,
			"has no second user, since this host has a single uid"))
	case !as.Real:
		return append(all, lackOfIDs(svc, wantsRoot+"|permission denied", wider,
			"owns root's files and no others, since its user is beyond this host's range"))
	case len(as.lacks) > 0:
		return append(all, lack(svc, "permission denied", wider, "is in no group beyond this host's range"))
	}
	return all
}
