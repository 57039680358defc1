package embedded

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

var resources = map[string]int{
	"core": unix.RLIMIT_CORE, "cpu": unix.RLIMIT_CPU, "data": unix.RLIMIT_DATA, "fsize": unix.RLIMIT_FSIZE,
	"locks": unix.RLIMIT_LOCKS, "memlock": unix.RLIMIT_MEMLOCK, "msgqueue": unix.RLIMIT_MSGQUEUE,
	"nice": unix.RLIMIT_NICE, "nofile": unix.RLIMIT_NOFILE, "nproc": unix.RLIMIT_NPROC, "rss": unix.RLIMIT_RSS,
	"rtprio": unix.RLIMIT_RTPRIO, "rttime": unix.RLIMIT_RTTIME, "sigpending": unix.RLIMIT_SIGPENDING,
	"stack": unix.RLIMIT_STACK,
}

// atLimit has, for each ulimit that is lowered to what the host allows, how a program complains on reaching it.
// The others end a program with no word, which could not be told from a crash.
var atLimit = map[string]string{
	"core":    "",
	"memlock": `mlock|lock\w* .*memory|memory .*lock|cannot allocate memory|out of memory|bad_alloc`,
	"nofile":  `too many open files|EMFILE|max file descriptors|RLIMIT_NOFILE|ulimit`,
	"nproc":   `resource temporarily unavailable|(create|spawn) .*thread|cannot fork|max number of threads|ulimit`,
}

// wantedLimits returns a service's ulimits. IPC_LOCK is among them, since only the host's own passes over memlock.
func wantedLimits(svc system.Service) []system.Ulimit {
	if svc.Capabilities(0)&(1<<unix.CAP_IPC_LOCK) == 0 {
		return svc.Ulimits
	}
	others := slices.DeleteFunc(slices.Clone(svc.Ulimits), func(l system.Ulimit) bool { return l.Name == "memlock" })
	return append(others, system.Ulimit{Name: "memlock", Soft: -1, Hard: -1})
}

// mayLower reports whether a service runs even if the host does not allow one of its wantedLimits.
func mayLower(svc system.Service, limit system.Ulimit) bool {
	_, complains := atLimit[limit.Name]
	return complains && (svc.Program == "" || !slices.Contains(svc.Ulimits, limit))
}

func hardLimit(name string) uint64 {
	var own unix.Rlimit
	_ = unix.Getrlimit(resources[name], &own)
	return own.Max
}

// raisesLimits reports whether this process can give a child more than its own hard limits.
func raisesLimits() bool {
	return idmap.Current().Kind == idmap.Root && idmap.Capable(unix.CAP_SYS_RESOURCE)
}

// limitsOf returns what a service gets, with the help of raiseLimits.
func limitsOf(svc system.Service) (limits []system.Ulimit) {
	for _, limit := range wantedLimits(svc) {
		if mayLower(svc, limit) && !raisesLimits() {
			limit = lowered(limit)
		}
		limits = append(limits, limit)
	}
	if svc.FromImage() && !slices.ContainsFunc(limits, func(l system.Ulimit) bool { return l.Name == "nofile" }) {
		// An engine allows far more than the 1024 of a user's shell.
		limits = append(limits, lowered(system.Ulimit{Name: "nofile", Soft: 1 << 20, Hard: 1 << 20}))
	}
	return limits
}

func lowered(limit system.Ulimit) system.Ulimit {
	most := hardLimit(limit.Name)
	limit.Soft, limit.Hard = int64(min(uint64(limit.Soft), most)), int64(min(uint64(limit.Hard), most))
	return limit
}

// raiseLimits does for a shim what it cannot in its user namespace. If that fails, so will its setUlimits.
func raiseLimits(pid int, limits []system.Ulimit) {
	for _, limit := range limits {
		if uint64(limit.Hard) > hardLimit(limit.Name) {
			hard := uint64(limit.Hard)
			_ = unix.Prlimit(pid, resources[limit.Name], &unix.Rlimit{Cur: hard, Max: hard}, nil)
		}
	}
}

func setUlimits(limits []system.Ulimit) error {
	for _, limit := range limits {
		resource, known := resources[limit.Name]
		if !known {
			return fmt.Errorf("unknown ulimit %s", limit.Name)
		}
		if err := unix.Setrlimit(resource, &unix.Rlimit{Cur: uint64(limit.Soft), Max: uint64(limit.Hard)}); err != nil {
			return fmt.Errorf("the ulimit %s cannot go above this host's hard limit of %d; "+
				"lower it, or use --backend docker: %w", limit.Name, hardLimit(limit.Name), err)
		}
	}
	return nil
}
