package backendtest

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

func describeRoots(sys *system.System, add func(string, ...string) *system.Service) {
	volume := func(name, target string) system.Mount {
		return system.Mount{Kind: system.MountVolume, Source: name, Target: target}
	}
	sys.Volumes = append(sys.Volumes, system.Volume{Name: "contested"}, system.Volume{Name: "moved"},
		system.Volume{Name: "own-seed", Seed: filepath.Join(sys.Dir, "seed")})
	rival := add("rival", "serve")
	rival.Mounts = []system.Mount{volume("contested", "/home/rival")}
	rival.DependsOn = []system.Dependency{{Service: "rooted"}}
	rooted := add("rooted", "serve")
	rooted.Logs, rooted.WorkingDir = []string{"/log/*"}, "/closed/work"
	rooted.Mounts = []system.Mount{
		{Kind: system.MountTmpfs, Target: "/closed", Options: "uid=70,gid=71"},
		volume("contested", "/home/app"),
		{Kind: system.MountHost, Source: sys.Dir, Target: "/project"},
	}
	add("linker", "serve").Mounts = []system.Mount{volume("moved", "/made/here"), volume("moved", "/up/escaped")}
	program := add("program")
	program.Root, program.Program = system.Root{}, "/bin/true"
	program.Mounts = []system.Mount{{Kind: system.MountHost, Source: sys.Dir, Target: "/project"}}
	add("clash", "serve").Mounts = []system.Mount{{Kind: system.MountVolume, Source: "secret", Target: "/home"}}
	for name := range unrunnable {
		bad := add(name)
		bad.Entrypoint, bad.Init = []string{"/bad/" + name}, name == "text"
	}
	owner := add("owner", "serve")
	owner.User, owner.Mounts = runnersIDs(), []system.Mount{
		{Kind: system.MountHost, Source: filepath.Join(sys.Dir, "private"), Target: "/private"},
		volume("own-seed", "/seeded"),
	}
}

// unrunnable has what is said of each file in the image's /bad.
var unrunnable = map[string]string{
	"text": "nor a script that starts with #!", "script": `it needs "/bin/absent"`, "windows": "carriage return",
}

// runnersIDs spells, as Compose does a user, the ids that the project's files have for the runner.
func runnersIDs() string {
	var uid, gid int
	for file, id := range map[string]*int{"uid_map": &uid, "gid_map": &gid} {
		lines, _ := os.ReadFile("/proc/self/" + file)
		_, _ = fmt.Sscan(string(lines), new(int), id)
	}
	return fmt.Sprint(uid, ":", gid)
}

// roots tests what the embedded backend does in an engine's place.
var roots = map[string]func(*testing.T, world){
	"a root has the image, what an engine adds, and nothing of the host": func(t *testing.T, w world) {
		n := w.create(t, "rooted").serve()
		n.fails("no such file", "read", filepath.Join(w.sys.Dir, "one"))
		require.Equal(t, "one file", n.do("read", "/project/one"))
		n.fails("no such file", "read", "/project/"+backend.StateDir+"/lock")
		require.NotContains(t, n.do("read", "/proc/mounts"), backend.StateDir+"/", "nor a copy of the world's mounts")
		require.Equal(t, "fd full mqueue null ptmx pts random shm stderr stdin stdout tty urandom zero",
			n.shell("ls /dev"))
		require.Equal(t, "/dev/mqueue mqueue /dev/pts devpts /dev/shm tmpfs /proc proc /sys sysfs", n.shell(
			`: </dev/ptmx; cut -d' ' -f2,3 /etc/mtab | grep -E ' (mqueue|devpts|sysfs)|shm|/proc proc' | sort -u`))
		host, err := os.Stat("/dev/full")
		require.NoError(t, err)
		n.shell("echo >/dev/null; touch /dev/full 2>/dev/null || :")
		after, err := os.Stat("/dev/full")
		require.NoError(t, err)
		require.Equal(t, host.ModTime(), after.ModTime(), "the host's own devices stay as they are")
		require.Equal(t, "eth0 lo", n.shell("ls /sys/class/net | grep -E '^(eth|lo)'"))
		n.fails("read-only", "write", "/sys/class/net/lo/mtu", "1500")
		require.Equal(t, "hosts: files dns\n", n.do("read", "/etc/nsswitch.conf"))
		n.fails("no such file", "read", "/nowhere/hosts")
		n.fails("cross-device", "rename", "/home/rival", "/home/renamed")
		require.Equal(t, "empty", n.shell("rm -r /home/rival; mkdir /home/rival; ls /home/rival; echo empty"))

		modes, owners := "stat -c %a /home/app /home/app/a /closed", "stat -c %u:%g /home/app /home/app/a /closed"
		require.Equal(t, "750 640 710", n.shell(modes))
		require.Equal(t, "a l /nowhere", n.shell("ls /home/app; readlink /home/app/l"),
			"what depends on it comes later")
		if idmap.Current().Kind != idmap.Single {
			require.Equal(t, "70:70 70:71 70:71", n.shell(owners))
		}

		require.Eventually(t, func() bool { return strings.Contains(n.logged(), "old") }, patience, tick)
		n.shell("echo new >>/log/old.log; chmod 777 /closed; touch /dev/left")
		require.Eventually(t, func() bool { return strings.Contains(n.logged(), "new") }, patience, tick)
		n.end(syscall.SIGKILL)
		require.Equal(t, "/closed/work 710",
			n.serve().shell("pwd; stat -c %a /closed; ls /home/rival; [ ! -e /dev/left ]"))
		n.end(syscall.SIGKILL)
		require.ElementsMatch(t, []string{"serving", "old", "new", "serving"}, strings.Fields(n.logged()))
	},
	"no link leads a mount point out of the root": func(t *testing.T, w world) {
		n, outside := w.create(t, "linker").serve(), t.TempDir()
		// Its bind of the project holds a copy of the other's root, which must not hinder a restart.
		w.create(t, "program")
		n.shell("echo kept >/escaped/a; mv /made /was; ln -s " + outside + " /made")
		n.end(syscall.SIGKILL)
		require.Equal(t, "kept\n", n.serve().do("read", outside+"/here/a"))
		require.NoDirExists(t, filepath.Join(outside, "here"))
		require.NoDirExists(t, "/escaped")
	},
	"a program that the kernel refuses does not start": func(t *testing.T, w world) {
		for name, why := range unrunnable {
			_, err := w.create(t, name).service.Start(t.Context())
			require.ErrorContains(t, err, why)
		}
	},
	"a file cannot be mounted on a folder": func(t *testing.T, w world) {
		_, err := w.create(t, "clash").service.Start(t.Context())
		require.ErrorContains(t, err, "mounting /home: it is a folder in the image")
	},
	"a service with the runner's ids owns the runner's files": func(t *testing.T, w world) {
		n := w.create(t, "owner").serve()
		require.Equal(t, "the runner's", n.do("read", "/private"))
		n.fails("read-only", "write", "/private", "")
		n.do("write", "/seeded/a", "changed")
		n.do("write", "/log/out", "reopened")
	},
	"a client's program has the image, and the project as an overlay": func(t *testing.T, w world) {
		program := system.Service{
			Name: "client", Hostname: "client", Root: w.sys.Services[0].Root, User: "70", WorkingDir: "/work",
			Entrypoint: []string{
				"sh", "-ec", `echo $GREETING $HOSTNAME $ADDED; cat a /home/app/a >b; cp b /tmp; cat /tmp/b`,
			},
			Mounts: []system.Mount{
				{Kind: system.MountVolume, Source: "_shared", Target: "/tmp", NoCopy: true},
				{Kind: system.MountOverlay, Source: filepath.Join(w.sys.Dir, "shown"), Target: "/work"},
				{Kind: system.MountVolume, Source: "_image-0", Target: "/home/app"},
				{Kind: system.MountVolume, Source: "_image-1", Target: "/work"},
			},
		}
		hosts, err := w.Backend.(backend.ClientRunner).ClientHosts(t.Context(), program, 2)
		require.NoError(t, err)
		var out bytes.Buffer
		exit, err := hosts[1].Run(t.Context(), []string{"ADDED=added"}, nil, &out, &out)
		require.NoError(t, err)
		require.Zero(t, exit, out.String())
		require.Equal(t, "image client added\nshownseeded", out.String())
		require.FileExists(t, filepath.Join(hosts[0].WorkingDir(), "b"))
	},
}

// shell runs a script that must succeed, and returns the words that it printed.
func (n *node) shell(script string) string {
	n.t.Helper()
	status, output, err := n.output(n.t.Context(), []string{"sh", "-ec", script})
	require.NoError(n.t, err)
	require.Zero(n.t, status, "%s: %s", script, output)
	return strings.Join(strings.Fields(string(output)), " ")
}
