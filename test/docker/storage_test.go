package docker

import (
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
