package idmap

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Host returns the most that this process can have. It has tried a Range before it claims one.
func Host() Map { return host() }

var host = sync.OnceValue(func() Map {
	if os.Geteuid() == 0 {
		return ofRoot()
	}
	return ofUser()
})

// Current returns the ids that this process has, for one that Start started: its Kind is that of the Map.
func Current() Map { return current() }

var current = sync.OnceValue(func() Map {
	uids, _ := os.ReadFile(uidMap)
	gids, _ := os.ReadFile(gidMap)
	setgroups, _ := os.ReadFile("/proc/self/setgroups")
	m := ranged(mapped(string(uids)), mapped(string(gids)))
	switch {
	case os.Geteuid() != 0, min(m.UIDs, m.GIDs) < enough, strings.TrimSpace(string(setgroups)) == "deny":
		return single("", "")
	case strings.Join(strings.Fields(string(uids)), " ") == "0 0 4294967295":
		m.Kind = Root
	}
	return m
})

// Spans returns the ids of Current, cut as the lines of a nested user namespace's maps must be. Single has none.
func (m Map) Spans() (uids, gids []Span) { return m.uids, m.gids }

// Capable reports whether this process has all of some capabilities.
func Capable(capabilities ...int) bool {
	var has [2]unix.CapUserData
	all := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &has[0]) == nil
	for _, c := range capabilities {
		all = all && has[c/32].Effective&(1<<(c%32)) != 0
	}
	return all
}

func ofRoot() Map {
	m := Current()
	switch {
	case m.Kind == Single:
		return single("this root is that of a user namespace with too few ids",
			"run outside that namespace, or give it 65536 user and group ids")
	case !Capable(unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_SETFCAP):
		return single("this root lacks one of the capabilities SETUID, SETGID and SETFCAP",
			"give its container those capabilities")
	case m.Kind == Root && Capable(unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_RAW, unix.CAP_SYS_PTRACE,
		unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, unix.CAP_FSETID, unix.CAP_KILL):
		return m
	}
	m.Kind = Range
	if err := m.try(); err != nil {
		return single(err.Error(), cureNamespaces)
	}
	return m
}

const cureNamespaces = "allow user namespaces, as `thesis doctor` says"

func ofUser() Map {
	uid := strconv.Itoa(os.Geteuid())
	// Without cgo this knows only /etc/passwd. The helpers also ask a directory service, whose users have $USER.
	name, listed := os.Getenv("USER"), false
	if account, err := user.LookupId(uid); err == nil {
		name, listed = account.Username, true
	}
	subuid, _ := os.ReadFile("/etc/subuid")
	subgid, _ := os.ReadFile("/etc/subgid")
	m := ranged(granted(string(subuid), os.Geteuid(), name, uid), granted(string(subgid), os.Getegid(), name, uid))

	var whys, cures []string
	lacks := func(why, cure string) { whys, cures = append(whys, why), append(cures, cure) }
	if set, _ := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0); set == 1 {
		lacks("this process may gain no privileges (no_new_privs), so newuidmap cannot work",
			"run without NoNewPrivileges, no-new-privileges or `allowPrivilegeEscalation: false`")
	}
	for i, helper := range []string{"newuidmap", "newgidmap"} {
		var err error
		if m.helpers[i], err = exec.LookPath(helper); err != nil {
			lacks(helper+" is not installed", "run `sudo apt-get install uidmap` (Fedora: shadow-utils)")
			break
		}
	}
	if fewest := min(m.UIDs, m.GIDs); fewest < enough {
		file, who := "/etc/subuid", cmp.Or(name, uid)
		if m.GIDs < m.UIDs {
			file = "/etc/subgid"
		}
		why := fmt.Sprintf("%s gives %s only %d ids, and images need 65536", file, who, fewest-1)
		if fewest == 1 {
			why = fmt.Sprintf("%s has no range for %s", file, who)
		}
		first := firstFree(string(subuid) + "\n" + string(subgid))
		lacks(why, fmt.Sprintf("run `echo %s:%d:65536 | sudo tee -a /etc/subuid /etc/subgid`", who, first))
	}
	if len(whys) == 0 {
		err := m.try()
		if err == nil {
			return m
		}
		lacks(m.explain(err, listed))
	} else if !listed && name == "" {
		lacks(unlisted())
	}
	return single(strings.Join(whys, ", and "), strings.Join(cures, ", and "))
}

func unlisted() (why, cure string) {
	return fmt.Sprintf("uid %d has no entry in /etc/passwd, which newuidmap needs", os.Geteuid()),
		fmt.Sprintf("run `sudo useradd --uid %d --gid %d NAME`", os.Geteuid(), os.Getegid())
}

// explain says why the helpers did not give a range that the files grant.
func (m Map) explain(failure error, listed bool) (why, cure string) {
	if _, ran := failure.(helperError); !ran { //nolint:errorlint // try does not wrap it
		return failure.Error(), cureNamespaces
	}
	for _, helper := range m.helpers {
		var file unix.Stat_t
		var mount unix.Statfs_t
		_, noCapabilities := unix.Getxattr(helper, "security.capability", nil)
		switch {
		case unix.Statfs(helper, &mount) == nil && mount.Flags&unix.ST_NOSUID != 0:
			return helper + " is on a nosuid mount", "mount its file system with the option suid"
		case noCapabilities != nil && unix.Stat(helper, &file) == nil && (file.Mode&unix.S_ISUID == 0 || file.Uid != 0):
			return helper + " is not setuid root",
				fmt.Sprintf("run `sudo chown root %s && sudo chmod u+s %[1]s`", helper)
		}
	}
	if !listed {
		return unlisted()
	}
	return failure.Error(), "run with your account's own primary group; in a container, give it the capabilities " +
		"SETUID and SETGID, and all the ids that /etc/subuid and /etc/subgid name"
}

// firstFree returns an id above every range in the text of /etc/subuid, and no lower than useradd would choose.
func firstFree(text string) int {
	free := 100_000
	for line := range strings.Lines(text) {
		name, _, _ := strings.Cut(strings.TrimSpace(line), ":")
		for _, s := range granted(line, 0, name) {
			free = max(free, s.end())
		}
	}
	return free
}
