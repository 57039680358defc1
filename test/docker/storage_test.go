package docker

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

func TestAFullStorageIsNeverAFailOnDocker(t *testing.T) {
	t.Parallel()
	for _, mount := range []string{"volumes", "tmpfs"} {
		t.Run(mount, func(t *testing.T) {
			t.Parallel()
			p := harness.WithProfile(t,
				"worlds: 1, timeouts: {boot: 2m}, duration: 1m, faults: [proc.kill(s)@100ms..200ms]").OnDocker()
			// When the fault has restarted it, and so after the boot, it stores 20 MB and crashes.
			const script = "[ -e /seen ] || { : >/seen; exec sleep 600; }; yes | head -c 20000000 >/data/big; exit 1"
			p.Edit("compose.yaml", "services:\n", "services:\n  s: {image: "+p.PackImage("sh", "sleep", "yes", "head")+
				", entrypoint: [sh, -c, '"+script+"'], "+mount+": [/data]}\n")

			small := p.With("THESIS_STORAGE=16MiB").Run(2)
			require.NotEmpty(t, small.Worlds[0].Reasons)
			why := small.Worlds[0].Reasons[0]
			assert.Equal(t, schema.HostDiskFull, why.Code)
			assert.Contains(t, why.Hint, "16 MiB of storage")

			assert.Contains(t, harness.Codes(p.Run(1)), schema.NodeExited)
		})
	}
}

func TestOnlyASizeOfItsOwnMakesARefusedWriteAFailOnDocker(t *testing.T) {
	t.Parallel()
	for file, want := range map[string]int{"/own/big": 1, "/dev/full": 2} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			p := harness.WithProfile(t, "worlds: 1, duration: 1m, faults: [proc.kill(s)@100ms..200ms]").OnDocker()
			script := "[ -e /seen ] || { : >/seen; exec sleep 600; }; sleep 2; head -c 2000000 /dev/zero >" + file + "; exit 1"
			p.Edit("compose.yaml", "services:\n", "services:\n  s: {image: "+p.PackImage("sh", "sleep", "head")+
				", entrypoint: [sh, -c, '"+script+"'], tmpfs: ['/own:size=1m']}\n")
			assert.Equal(t, want == 2, slices.Contains(harness.Codes(p.Run(want)), schema.HostDiskFull))
		})
	}
}
