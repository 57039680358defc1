package idmap_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/testenv"
)

const askVariable = "IDMAP_TEST_ASK"

// answer is what a process learns of its ids, and what its child says.
type answer struct {
	idmap.Map
	Key, Child string
}

var reporter = child.Role{Name: "reporter", Main: func() {
	var death int32
	_ = unix.Prctl(unix.PR_GET_PDEATHSIG, uintptr(unsafe.Pointer(&death)), 0, 0, 0)
	fmt.Printf("uid=%d gid=%d %s admin=%t death=%d nobody=%t", os.Getuid(), os.Getgid(), idmap.Current().Kind,
		idmap.Capable(unix.CAP_SYS_ADMIN, unix.CAP_CHOWN), death, unix.Setfsgid(65534) == nil && fsgid() == 65534)
}}

func fsgid() int {
	gid, _ := unix.SetfsgidRetGid(-1)
	return gid
}

// Only the main thread has the death signal.
func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) {
	child.Play(reporter)
	if os.Getenv(askVariable) == "" {
		os.Exit(m.Run())
	}
	ids := idmap.Host()
	var said strings.Builder
	cmd := child.Self(context.Background(), reporter.Name)
	cmd.Stdout = &said
	wait, err := ids.Start(cmd)
	if err == nil {
		err = wait()
	}
	if err != nil {
		fmt.Fprint(&said, err)
	}
	_ = json.NewEncoder(os.Stdout).Encode(answer{ids, ids.Key(), said.String()})
}

func ask(t *testing.T, prefix ...string) (a answer) {
	t.Helper()
	self, err := os.Open("/proc/self/exe")
	require.NoError(t, err)
	defer self.Close()
	line := append(slices.Clone(prefix), "/proc/self/fd/3")
	cmd := exec.CommandContext(t.Context(), line[0], line[1:]...)
	cmd.Env = []string{askVariable + "=1", "PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}
	cmd.ExtraFiles = []*os.File{self}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.NoError(t, json.Unmarshal(out, &a), "%s", out)
	return a
}

func TestAChildGetsWhatHostClaims(t *testing.T) {
	user := func(subids string, then ...string) []string {
		return append(testenv.User{Subids: subids}.Prefix(t), then...)
	}
	plain := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(plain), 0o755))
	for _, helper := range []string{"newuidmap", "newgidmap"} {
		require.NoError(t, exec.Command("install", testenv.NeedProgram(t, helper), plain).Run())
	}
	const byNumber = "54321:1000000:65536\n"
	for name, c := range map[string]struct {
		prefix    []string
		kind      idmap.Kind
		why, cure string
	}{
		"root":      {kind: idmap.Root},
		"by name":   {prefix: user(testenv.WithRange), kind: idmap.Range},
		"by number": {prefix: user(byNumber), kind: idmap.Range},
		"several ranges": {
			prefix: user("# a comment\nother:5:9\ntester:2000000:40000\n\ntester:1000000:40000\ntester:1000500:10"),
			kind:   idmap.Range,
		},
		"a container's root": {prefix: []string{"setpriv", "--bounding-set=-sys_admin"}, kind: idmap.Range},
		"a range's root": {
			prefix: user(testenv.WithRange, "unshare", "--map-root-user", "--map-auto"), kind: idmap.Range,
		},
		"one id's root": {
			prefix: user(testenv.WithRange, "unshare", "--map-root-user"), why: "too few ids", cure: "outside",
		},
		"a root that cannot setuid": {
			prefix: []string{"setpriv", "--bounding-set=-setuid"}, why: "SETUID", cure: "container",
		},
		"no range": {
			prefix: user("other:100000:65536\n"), why: "/etc/subuid has no range for tester",
			cure: "echo tester:165536:65536 | sudo tee -a /etc/subuid /etc/subgid",
		},
		"a small range": {prefix: user("tester:1000000:1000\n"), why: "only 1000 ids", cure: "tester:1001000:65536"},
		"no helpers": {
			prefix: user(testenv.WithRange, "env", "PATH=/nonexistent"), why: "not installed", cure: "install uidmap",
		},
		"plain helpers": {
			prefix: user(testenv.WithRange, "env", "PATH="+plain), why: plain + "/newuidmap is ", cure: "su",
		},
		"no new privileges": {
			prefix: user(testenv.WithRange, "--no-new-privs"), why: "no_new_privs", cure: "NoNewPrivileges",
		},
		"no account": {
			prefix: testenv.User{Subids: byNumber, Unlisted: true}.Prefix(t), why: "/etc/passwd", cure: "useradd",
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := ask(t, c.prefix...)
			assert.Equal(t, c.kind, a.Kind, a.WhySingle)
			assert.Equal(t, c.kind == idmap.Single, a.WhySingle != "")
			assert.Contains(t, a.WhySingle, c.why)
			assert.Contains(t, a.Cure, c.cure)
			assert.Equal(t,
				fmt.Sprintf("uid=0 gid=0 %s admin=true death=9 nobody=%t", c.kind, c.kind != idmap.Single), a.Child)
		})
	}
	key := ask(t, user(testenv.WithRange)...).Key
	assert.Equal(t, key, ask(t, user(byNumber)...).Key)
	assert.NotEqual(t, key, ask(t, user("tester:2000000:65536")...).Key)
	assert.NotEqual(t, key, ask(t, user("")...).Key)
}
