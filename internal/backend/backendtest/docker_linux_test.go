package backendtest

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

// dockerfile gives the subject's image settings and files of its own.
const dockerfile = `FROM %s
COPY --chown=70:70 seed /home/app
ENV GREETING=image
ENTRYPOINT ["/thesis-agent"]
CMD ["who"]
`

// withImages tests what an image gives a service, on any backend.
var withImages = map[string]func(*testing.T, world){
	"the image supplies what Compose leaves out": func(t *testing.T, w world) {
		n := w.create(t, "plain")
		require.Zero(t, n.start().wait())
		ids := "0 0"
		if n.spec.FromImage() && idmap.Current().Kind == idmap.Single {
			ids = "65534 65534"
		}
		require.Equal(t, ids+" plain-host / image", n.logged())
	},
	"a volume starts with the image's files and owner": func(t *testing.T, w world) {
		n := w.create(t, "filled").serve()
		require.Equal(t, "seeded", n.do("read", "/home/app/a"))
		n.do("write", "/home/app/b", "")
		w.create(t, "unfilled").serve().fails("no such file", "read", "/home/app/a")
	},
}

// dockerOnly tests what only a container has.
var dockerOnly = map[string]func(*testing.T, world){
	"capabilities, groups and security options": func(t *testing.T, w world) {
		n := w.create(t, "capped").serve()
		require.Equal(t, "4321\n", n.do("read", "/proc/sys/kernel/msgmax"))
		status := n.do("read", "/proc/self/status")
		for _, line := range []string{`CapBnd:\s+0+4000\n`, `Groups:.*\b99\b`, `NoNewPrivs:\s+1`,
			`Cpus_allowed_list:\s+0\n`} {
			require.Regexp(t, line, status)
		}
	},
	"running out of memory is a SIGKILL, even of a child": func(t *testing.T, w world) {
		n := w.create(t, "hog")
		require.Equal(t, backend.Exit{Signal: syscall.SIGKILL}, n.start().wait(), n.logged())
	},
}

func describeForDocker(add func(name string, command ...string) *system.Service) {
	add("plain").Entrypoint = nil
	filled := add("filled", "serve")
	filled.User, filled.Mounts = "70", []system.Mount{{Kind: system.MountVolume, Source: "filled", Target: "/home/app"}}
	add("unfilled", "serve").Mounts = []system.Mount{
		{Kind: system.MountVolume, Source: "unfilled", Target: "/home/app", NoCopy: true},
	}
	add("capped", "serve").Sandbox = system.Sandbox{
		CapDrop: []string{"ALL"}, CapAdd: []string{"IPC_LOCK"}, GroupAdd: []string{"99"}, CPUSet: "0", Pids: 500,
		SecurityOpt: []string{"no-new-privileges:true", "systempaths=unconfined"},
		Sysctls:     map[string]string{"kernel.msgmax": "4321"},
	}
	add("hog", "family", "hog").Sandbox = system.Sandbox{Memory: hogLimit, MemorySwap: hogLimit}
}
