package fault_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/fault"
)

func checked(text string) (string, error) {
	f, err := fault.Parse(text + "@1s..2s")
	if err != nil {
		return "", err
	}
	if kind, _ := fault.Lookup(f.Kind); kind.Check != nil {
		err = kind.Check(fault.Planned{Fault: f})
	}
	return f.String(), err
}

func TestClockDiskAndLimitParametersHaveOneSpelling(t *testing.T) {
	for given, want := range map[string]string{
		"clock.jump(n1, by=+90s, clock=wall)":     "clock.jump(n1, by=1m30s)",
		"clock.jump(n1, by=-0.5 s)":               "clock.jump(n1, by=-500ms)",
		"clock.drift(n1, rate=2.50x, clock=both)": "clock.drift(n1, rate=2.5)",
		"clock.drift(n1, rate=1.0001)":            "clock.drift(n1, rate=1.0001)",
		"disk.error(n1, rate=100.0%, file=*)":     "disk.error(n1)",
		"disk.error(n1, rate=.5%, file=wal/*.l)":  "disk.error(n1, file=wal/*.l, rate=0.5%)",
		"disk.corrupt(n1, bytes=4096)":            "disk.corrupt(n1, bytes=4KiB)",
		"mem.limit(n1, max=512m)":                 "mem.limit(n1, max=512MiB)",
		"mem.limit(n1, max=1.5 GB)":               "mem.limit(n1, max=1536MiB)",
		"fd.limit(n1, max=064)":                   "fd.limit(n1, max=64)",
		"fd.limit(n1, max=now)":                   "fd.limit(n1)",
	} {
		got, err := checked(given)
		require.NoError(t, err)
		assert.Equal(t, want+"@1s..2s", got)
	}
}

func TestClockDiskAndLimitMistakesAreNamed(t *testing.T) {
	for given, want := range map[string]string{
		"clock.jump(n1)":                     "needs by=",
		"clock.jump(n1, by=0s)":              "changes nothing",
		"clock.jump(n1, by=10)":              "not a duration",
		"clock.jump(n1, by=-900000h)":        "not a duration",
		"clock.jump(n1, by=-1s, clock=both)": "no monotonic clock goes back",
		"clock.drift(n1, rate=1)":            "other than 1",
		"clock.drift(n1, rate=0)":            "from 0.01 to 100",
		"clock.drift(n1, rate=NaN)":          "from 0.01 to 100",
		"clock.drift(n1, rate=10%)":          "from 0.01 to 100",
		"disk.error(n1, rate=0.5)":           "not a share",
		"disk.error(n1, rate=101%)":          "not a share",
		"disk.error(n1, on=fsync)":           "not one of write, sync",
		"disk.error(n1, file=/data/wal)":     "starts or ends with a slash",
		"disk.full(n1, file=[a)":             "not a glob",
		"disk.latency(n1, delay=0s)":         "not a duration",
		"disk.corrupt(n1, bytes=0)":          "not a size",
		"mem.limit(n1, max=2PiB)":            "not a size",
		"mem.limit(n1, max=-1)":              "not a size",
		"fd.limit(n1, max=1.5)":              "not a whole number",
	} {
		_, err := checked(given)
		assert.ErrorContains(t, err, want, given)
	}
}
