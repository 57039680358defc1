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

// user is who a process sees itself as.
type user struct{ UID, GID int }

// lookupUser reads Compose's user, with names from the host's account files.
func lookupUser(spec string) (u user, err error) {
	if spec == "" {
		return u, nil
	}
	// To Docker a part that is empty, as in ":0", is not given.
	name, group, _ := strings.Cut(spec, ":")
	name = cmp.Or(name, "0")
	if u.UID, err = strconv.Atoi(name); err != nil {
		account, err := osuser.Lookup(name)
		if err != nil {
			return u, fmt.Errorf("user %q is not an account of this host; give a number instead", name)
		}
		u.UID, _ = strconv.Atoi(account.Uid)
		u.GID, _ = strconv.Atoi(account.Gid)
	} else if account, err := osuser.LookupId(name); err == nil {
		u.GID, _ = strconv.Atoi(account.Gid)
	}
	if group == "" {
		return u, nil
	}
	u.GID, err = lookupGroup(group)
	return u, err
}

func lookupGroup(group string) (gid int, err error) {
	if gid, err = strconv.Atoi(group); err == nil {
		return gid, nil
	}
	found, err := osuser.LookupGroup(group)
	if err != nil {
		return 0, fmt.Errorf("group %q is not a group of this host; give a number instead", group)
	}
	return strconv.Atoi(found.Gid)
}

// idsFor returns the ids that the agent shares with the services of a system. Programs alone get no Range.
func idsFor(sys system.System, svc system.Service) idmap.Map {
	ids := idmap.Current()
	if ids.Kind == idmap.Range && !svc.FromImage() && !slices.ContainsFunc(sys.Services, system.Service.FromImage) {
		return idmap.Map{UIDs: 1, GIDs: 1}
	}
	return ids
}

// idMaps makes the agent's id 0 appear as root. Its other ids keep theirs, so that a program may drop its privileges.
func idMaps(ids idmap.Map, root user) (uids, gids []syscall.SysProcIDMap) {
	uidSpans, gidSpans := ids.Spans()
	return idMap(uidSpans, root.UID), idMap(gidSpans, root.GID)
}

func idMap(spans []idmap.Span, root int) []syscall.SysProcIDMap {
	lines := []syscall.SysProcIDMap{{ContainerID: root, HostID: 0, Size: 1}}
	for _, span := range spans {
		for _, s := range span.Without(idmap.Span{First: 0, Count: 1}, idmap.Span{First: root, Count: 1}) {
			lines = append(lines, syscall.SysProcIDMap{ContainerID: s.First, HostID: s.First, Size: s.Count})
		}
	}
	return lines
}

// seesOwners reports whether all services that mount a volume see ids as the host has them, so that its files can
// keep their owners. One with another user sees the agent's files as its own, and could not reach that user's.
func seesOwners(sys system.System, volume string) bool {
	return idmap.Current().Kind == idmap.Root && !slices.ContainsFunc(sys.Services, func(svc system.Service) bool {
		mounts := func(m system.Mount) bool { return m.Kind == system.MountVolume && m.Source == volume }
		u, _ := lookupUser(svc.User)
		return !svc.FromImage() && u != user{} && slices.ContainsFunc(svc.Mounts, mounts)
	})
}
