package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	accounts "github.com/moby/sys/user"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// account is who a service or a command runs as.
type account struct {
	user
	// Real says that its ids are the agent's of the same numbers. Otherwise it is the agent's own user, which it sees
	// as these ids, and so owns all that root would.
	Real bool
	// ForRoot says that it takes the place of root, with root's capabilities.
	ForRoot bool
	// Groups are its supplementary ones.
	Groups []int
	Home   string
	// lacks are the groups that it should have, and cannot.
	lacks []int
}

// root is how the account's user namespace shows the agent's own user.
func (a account) root() user {
	if a.Real {
		return user{}
	}
	return a.user
}

// join gives it those of some groups that are among the first n ids.
func (a *account) join(groups []int, n int) {
	for _, gid := range slices.Compact(slices.Sorted(slices.Values(groups))) {
		// Where the agent's group appears as another, there is no group 0.
		if exists := gid < n && (gid != 0 || a.root().GID == 0); n > 1 && (exists || gid == a.GID) {
			a.Groups = append(a.Groups, gid)
		} else if gid != a.GID {
			a.lacks = append(a.lacks, gid)
		}
	}
}

// programAccount is for a service that runs a program of the host. spec is a user as Compose spells one.
func programAccount(svc system.Service, spec string, ids idmap.Map) (a account, err error) {
	if a.user, err = lookupUser(spec); err != nil || len(svc.GroupAdd) == 0 {
		return a, err
	}
	groups := []int{a.GID}
	for _, name := range svc.GroupAdd {
		gid, err := lookupGroup(name)
		if err != nil {
			return a, err
		}
		groups = append(groups, gid)
	}
	a.join(groups, ids.GIDs)
	return a, nil
}

// imageAccount follows Docker's rules, as far as the ids allow.
func imageAccount(svc system.Service, spec string, ids idmap.Map, read files) (account, error) {
	passwd, group := read("/etc/passwd"), read("/etc/group")
	found, err := accounts.GetExecUser(spec, &accounts.ExecUser{Home: "/"},
		bytes.NewReader(passwd), bytes.NewReader(group))
	if err != nil {
		return account{}, accountError("the user "+spec, err)
	}
	groups := append(found.Sgids, found.Gid)
	for _, name := range svc.GroupAdd {
		gids, err := accounts.GetAdditionalGroups([]string{name}, bytes.NewReader(group))
		if err != nil {
			return account{}, accountError("the group "+name, err)
		}
		groups = append(groups, gids...)
	}
	a := account{user: user{found.Uid, found.Gid}, Home: found.Home}
	switch {
	case ids.Kind != idmap.Single:
		a.Real = a.UID < ids.UIDs && a.GID < ids.GIDs
		a.join(groups, ids.GIDs)
	case a.UID == 0 && svc.Capabilities(imageCapabilities)&changesUser == changesUser:
		a.user, a.ForRoot = standIn(svc, read), true
	}
	return a, nil
}

func accountError(who string, err error) error {
	switch {
	case errors.Is(err, accounts.ErrNoPasswdEntries):
		return fmt.Errorf("%s is not in the image's /etc/passwd", who)
	case errors.Is(err, accounts.ErrNoGroupEntries) && strings.HasPrefix(who, "the user"):
		return fmt.Errorf("the group of %s is not in the image's /etc/group", who)
	case errors.Is(err, accounts.ErrNoGroupEntries):
		return fmt.Errorf("%s is not in the image's /etc/group", who)
	}
	return fmt.Errorf("%s: %w", who, err)
}

func pathOf(env []string) (path string) {
	for _, entry := range env {
		if value, is := strings.CutPrefix(entry, "PATH="); is {
			path = value
		}
	}
	return path
}

// accountOf returns who a service runs as. As under Docker, no mount changes that.
func accountOf(svc system.Service, ids idmap.Map) (account, error) {
	if svc.FromImage() {
		return imageAccount(svc, svc.User, ids, layers(svc.Root.Layers).read)
	}
	return programAccount(svc, svc.User, ids)
}

// checkAccount refuses a user or a group that does not exist.
func checkAccount(svc system.Service, ids idmap.Map) error {
	if _, err := accountOf(svc, ids); err != nil {
		return schema.ConfigInvalid.Reason("%s: %s cannot run: %v", svc.Origin, svc.Name, err).
			Try("correct its `user` or `group_add`, or give a number")
	}
	return nil
}
