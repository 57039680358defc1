package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

func TestAFullStorageIsNeverAFail(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ dir, mount, fault string }{
		"a volume":               {"/data", "volumes: [/data]", ""},
		"its root":               {"/tmp", "volumes: []", ""},
		"a tmpfs":                {"/data", "tmpfs: [/data]", ""},
		"the disk that can fail": {"/data", "volumes: [/data]", ", disk.error(n1)@50s..1m"},
		"/dev/shm":               {"/dev/shm", "volumes: []", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if c.fault != "" {
				testenv.NeedFUSE(t)
			}
			// When the fault has restarted it, and so after the boot, it stores 20 MB and crashes.
			p := harness.WithProfile(t, "worlds: 1, duration: 1m, faults: [proc.kill(s)@100ms..200ms"+c.fault+"]")
			p.Write("s.sh", "#!/bin/sh\n[ -e /seen ] || { : >/seen; exec sleep 600; }\n"+
				"head -c 20000000 /dev/zero >"+c.dir+"/big\necho 'panic: giving up'; exit 1\n")
			p.Edit("compose.yaml", "services:\n", "services:\n  s: {x-thesis: {program: ./s.sh}, "+c.mount+"}\n")

			small := p.With("THESIS_STORAGE=16MiB").Run(2)
			require.NotEmpty(t, small.Worlds[0].Reasons)
			why := small.Worlds[0].Reasons[0]
			assert.Equal(t, schema.HostDiskFull, why.Code)
			assert.Contains(t, why.Hint, "16 MiB of storage: raise that, as with THESIS_STORAGE=32MiB")

			roomy := p.Run(1)
			assert.Equal(t, small.System.Digest, roomy.System.Digest)
			assert.Equal(t, small.Lock, roomy.Lock)
		})
	}
}

func TestAStorageSizeThatIsNoSizeIsRefused(t *testing.T) {
	t.Parallel()
	c := harness.Fixture(t).With("THESIS_STORAGE=plenty").Thesis(5, "run", "--dry-run")
	assert.Contains(t, c.Err.String(), `THESIS_STORAGE="plenty" is not a size`)
}

func TestARefusedWriteIsNeverAFailThoughRoomIsLeft(t *testing.T) {
	t.Parallel()
	const data, large = "volumes: [/data]", "fallocate -l 20M /data/big"
	const fill = "head -c 20000000 /dev/zero >/data/big"
	for name, c := range map[string]struct {
		mount, does string
		exit        int
	}{
		"one large allocation":       {data, large, 2},
		"beside a size of its own":   {data + ", shm_size: 64m", large, 2},
		"the room is freed":          {data, fill + "; rm /data/big", 2},
		"freed without a word":       {"tmpfs: [/data]", fill + " 2>/dev/null; sleep 1; rm /data/big", 2},
		"a panic that it survives":   {data, "echo panic: $(" + large + " 2>&1); exec sleep 600", 2},
		"it fills a size of its own": {`tmpfs: ["/data:size=1m"]`, fill, 1},
		"a crash of another kind":    {data, "fallocate -l 1M /data/big; echo retry on ENOSPC: true", 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.WithProfile(t, "worlds: 1, duration: 4s, faults: [proc.kill(s)@100ms..200ms]")
			p.Write("s.sh", "#!/bin/sh\n[ -e /seen ] || { : >/seen; exec sleep 600; }\n"+c.does+"\nexit 1\n")
			p.Edit("compose.yaml", "services:\n", "services:\n  s: {x-thesis: {program: ./s.sh}, "+c.mount+"}\n")
			why := p.With("THESIS_STORAGE=16MiB").Run(c.exit).Worlds[0].Reasons[0]
			assert.Equal(t, c.exit == 2, why.Code == schema.HostDiskFull, why)
		})
	}
}
