package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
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
	case a.UID == 0:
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

// nobody stands in for root in an image that has no other account.
const nobody = 65534

// standIn chooses who takes root's place where there is a single id. An entrypoint that finds itself not root goes on
// as it is, so this is the account that it would have changed to: the last in /etc/passwd that the command line or
// its script names, or else that owns a volume or the working folder, or else the last of all, since an image adds
// its own to those of its base.
func standIn(svc system.Service, read files) user {
	all, _ := accounts.ParsePasswdFilter(bytes.NewReader(read("/etc/passwd")),
		func(u accounts.User) bool { return u.Uid > 0 && u.Gid >= 0 && u.Uid != nobody && u.Name != "" })
	if len(all) == 0 {
		return user{nobody, nobody}
	}
	command := slices.Concat(svc.Entrypoint, svc.Command)
	words := map[string]bool{}
	for _, text := range []string{strings.Join(command, " "), scriptOf(svc, command, read)} {
		// A folder, such as bin, names nobody. redis-server names redis, and www-data itself.
		for _, word := range regexp.MustCompile(`[\w-]+/?`).FindAllString(text, -1) {
			first, _, _ := strings.Cut(word, "-")
			words[word], words[first] = true, true
		}
	}
	owners := map[int]bool{}
	for _, owner := range svc.Root.Owners {
		owners[owner.UID] = true
	}
	rank := func(u accounts.User) int { return slices.Index([]bool{words[u.Name], owners[u.Uid], true}, true) }
	slices.Reverse(all)
	chosen := slices.MinFunc(all, func(a, b accounts.User) int { return rank(a) - rank(b) })
	return user{chosen.Uid, chosen.Gid}
}

// scriptOf returns the text of a command's program, if that is a script.
func scriptOf(svc system.Service, command []string, read files) string {
	if len(command) == 0 {
		return ""
	}
	dirs := []string{""}
	if !strings.Contains(command[0], "/") {
		dirs = filepath.SplitList(pathOf(svc.Env))
	}
	for _, dir := range dirs {
		path := filepath.Join(dir, command[0])
		if !filepath.IsAbs(path) {
			path = filepath.Join(svc.WorkingDir, path)
		}
		if text := read(path); bytes.HasPrefix(text, []byte("#!")) {
			return string(text)
		} else if text != nil {
			break
		}
	}
	return ""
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

// listNobody gives a stand-in a name where root has one, since a program may ask for its own.
func (s *service) listNobody() error {
	passwd := s.view.read("/etc/passwd")
	listed, _ := accounts.ParsePasswdFilter(bytes.NewReader(passwd),
		func(u accounts.User) bool { return u.Uid == nobody })
	if !s.account.ForRoot || s.account.UID != nobody || passwd == nil || len(listed) > 0 {
		return nil
	}
	return within(s.view.root, "/etc/passwd", func(root *os.Root, path string) error {
		entry := fmt.Sprintf("\nnobody:x:%d:%[1]d::%s:/bin/sh\n", nobody, s.account.Home)
		return root.WriteFile(path, append(bytes.TrimRight(passwd, "\n"), entry...), 0o644)
	})
}
