package testenv

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// The ordinary user that User makes up. Its group has the same name and number.
const (
	UserName = "tester"
	UserID   = 54321
)

// WithRange is the text of a User's Subids that gives it a range.
const WithRange = UserName + ":1000000:65536\n"

// User is an ordinary user, who exists only for the commands of a test.
type User struct {
	// Subids is the text of /etc/subuid and /etc/subgid.
	Subids string
	// Unlisted leaves it out of /etc/passwd.
	Unlisted bool
}

// becomeUser shows the files of a folder in /etc, gives everyone FUSE as a desktop does, and drops root.
const becomeUser = `
for file in passwd subuid subgid; do mount --bind "$0/$file" "/etc/$file"; done
if [ -c /dev/fuse ]; then
  mount -t tmpfs dev "$0" && mknod -m 666 "$0/fuse" c 10 229 && mount --bind "$0/fuse" /dev/fuse
fi
exec setpriv --clear-groups --pdeathsig keep "$@"`

// Prefix returns what to put before a command line, so that it runs as the user in a mount namespace of its own.
// It gives the user all that is in some folders, which the user must be able to reach. The test must run as root.
func (u User) Prefix(t testing.TB, owned ...string) []string {
	t.Helper()
	NeedTier(t, Live)
	if os.Geteuid() != 0 {
		Need(t, "root", errors.New("only root can make up a user"))
	}
	NeedProgram(t, "setpriv")
	NeedProgram(t, "newuidmap")
	accounts, err := os.ReadFile("/etc/passwd")
	if !u.Unlisted {
		accounts = fmt.Appendf(accounts, "%s:x:%d:%[2]d::/nonexistent:/bin/sh\n", UserName, UserID)
	}
	dir := t.TempDir()
	for name, text := range map[string]string{"passwd": string(accounts), "subuid": u.Subids, "subgid": u.Subids} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	for _, top := range owned {
		err = errors.Join(err, filepath.WalkDir(top,
			func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, UserID, UserID) }))
	}
	if err != nil {
		t.Fatal(err)
	}
	id := strconv.Itoa(UserID)
	return []string{NeedProgram(t, "unshare"), "--mount", "sh", "-ec", becomeUser, dir, "--reuid", id, "--regid", id}
}
