package embedded

import (
	"cmp"
	"fmt"
	osuser "os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

// user is who a service sees itself as. To the host it is always the agent's
// own user, which owns the volumes.
type user struct{ uid, gid int }

// lookupUser reads Compose's user, with names from the host's account files.
func lookupUser(spec string) (u user, err error) {
	if spec == "" {
		return u, nil
	}
	// To Docker a part that is empty, as in ":0", is not given.
	name, group, _ := strings.Cut(spec, ":")
	name = cmp.Or(name, "0")
	if u.uid, err = strconv.Atoi(name); err != nil {
		account, err := osuser.Lookup(name)
		if err != nil {
			return u, fmt.Errorf("user %q is not an account of this host; give a number instead", name)
		}
		u.uid, _ = strconv.Atoi(account.Uid)
		u.gid, _ = strconv.Atoi(account.Gid)
	} else if account, err := osuser.LookupId(name); err == nil {
		u.gid, _ = strconv.Atoi(account.Gid)
	}
	if group == "" {
		return u, nil
	}
	if u.gid, err = strconv.Atoi(group); err != nil {
		found, err := osuser.LookupGroup(group)
		if err != nil {
			return u, fmt.Errorf("group %q is not a group of this host; give a number instead", group)
		}
		u.gid, _ = strconv.Atoi(found.Gid)
	}
	return u, nil
}

// hasEveryID reports whether this process is the host's root, as opposed to the root of a user namespace.
func hasEveryID() bool { return idmap.Current().Kind == idmap.Root }

// idMap makes the agent's id 0 appear as id. Where the agent has every id, the
// others keep theirs, so that a program may drop its privileges.
func idMap(id int) []syscall.SysProcIDMap {
	const ids = 1<<31 - 1
	ranges := []syscall.SysProcIDMap{{ContainerID: id, HostID: 0, Size: 1}}
	if !hasEveryID() {
		return ranges
	}
	if id > 1 {
		ranges = append(ranges, syscall.SysProcIDMap{ContainerID: 1, HostID: 1, Size: id - 1})
	}
	return append(ranges, syscall.SysProcIDMap{ContainerID: id + 1, HostID: id + 1, Size: ids - id - 1})
}

// seesOwners reports whether all services that mount a volume see ids as the host has them, so that its files can
// keep their owners. One with another user sees the agent's files as its own, and could not reach that user's.
func seesOwners(sys system.System, volume string) bool {
	return hasEveryID() && !slices.ContainsFunc(sys.Services, func(svc system.Service) bool {
		mounts := func(m system.Mount) bool { return m.Kind == system.MountVolume && m.Source == volume }
		u, _ := lookupUser(svc.User)
		return u != user{} && slices.ContainsFunc(svc.Mounts, mounts)
	})
}
