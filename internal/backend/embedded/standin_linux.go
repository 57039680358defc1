package embedded

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	accounts "github.com/moby/sys/user"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

// nobody stands in for root in an image that has no other account.
const nobody = 65534

// changesUser is what root needs to become another. One that lacks it has no stand-in.
const changesUser system.Capabilities = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID

// Patterns in a command line or a script.
const (
	flagsThenName = `(?:\s+-\S*)*\s+["']?([\w-]+)`
	namesOwner    = `\bchown` + flagsThenName
	namesUser     = `(?:\b(?:gosu|su-exec|su|runuser|setuidgid|chown)\b|\s-u\b|(?i:user|userspec|reuid)\b)` +
		`(?:=["']?([\w-]+)|` + flagsThenName + `)`
	goesOnAsOther = `\b(gosu|su-exec|setpriv|runuser|chroot)\s.*\$\{?(0|@|BASH_SOURCE)`
	readsProcess  = `/proc/[\d$*[]`
	asksWhoItIs   = `\bid -u|\bwhoami\b|\$\{?E?UID\b`
)

// standIn chooses who takes root's place where there is a single id. An entrypoint that finds itself not root goes on
// as it is, so this is the account that it would have changed to: the last in /etc/passwd that the command line or
// its script names as a user, or else that owns a volume or the working folder, or else the last of all, since an
// image adds its own to those of its base.
func standIn(svc system.Service, read files) user {
	all, _ := accounts.ParsePasswdFilter(bytes.NewReader(read("/etc/passwd")),
		func(u accounts.User) bool { return u.Uid > 0 && u.Gid >= 0 && u.Uid != nobody && u.Name != "" })
	if len(all) == 0 {
		return user{nobody, nobody}
	}
	named := namesIn(textOf(svc, slices.Concat(svc.Entrypoint, svc.Command), read), namesUser)
	owners := map[int]bool{}
	for _, owner := range svc.Root.Owners {
		owners[owner.UID] = true
	}
	rank := func(u accounts.User) int { return slices.Index([]bool{named[u.Name], owners[u.Uid], true}, true) }
	slices.Reverse(all)
	chosen := slices.MinFunc(all, func(a, b accounts.User) int { return rank(a) - rank(b) })
	return user{chosen.Uid, chosen.Gid}
}

// showsAsRoot reports whether a command that takes root's place is to see itself as root. Not so one that is known to
// work only as the service's user: it manages the network, would go on as another, gives that user files, or looks
// into a process.
func (s *service) showsAsRoot(command []string) bool {
	if !s.account.ForRoot || s.account.UID == 0 || s.ids.Kind != idmap.Single || s.ownsNetwork {
		return false
	}
	text := textOf(s.Service, command, s.view.read)
	if pattern(goesOnAsOther).MatchString(text) {
		return false
	}
	if pattern(asksWhoItIs).MatchString(text) {
		return true
	}
	owners := namesIn(text, namesOwner)
	named, _ := accounts.ParsePasswdFilter(bytes.NewReader(s.view.read("/etc/passwd")),
		func(u accounts.User) bool { return u.Uid == s.account.UID && owners[u.Name] })
	return len(named) == 0 && !owners[strconv.Itoa(s.account.UID)] && !pattern(readsProcess).MatchString(text)
}

// namesIn returns what the groups of a pattern match.
func namesIn(text, expr string) map[string]bool {
	names := map[string]bool{}
	for _, match := range pattern(expr).FindAllStringSubmatch(text, -1) {
		names[strings.Join(match[1:], "")] = true
	}
	return names
}

// textOf returns a command line, and then its script.
func textOf(svc system.Service, command []string, read files) string {
	return strings.Join(command, " ") + "\n" + scriptOf(svc, command, read)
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
