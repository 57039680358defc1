package engine_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv/dockertest"
	"github.com/thesis/thesis/pkg/schema"
)

// createOn asks a mock engine, which lacks one thing that its info may list, for a container.
func createOn(t *testing.T, lacks string, asked container.Resources, warnings ...string) (made bool, err error) {
	info := map[string]any{
		"MemoryLimit": true, "SwapLimit": true, "CpuCfsQuota": true, "CPUSet": true, "PidsLimit": true,
	}
	if delete(info, lacks); lacks == "cgroups" {
		info["CgroupDriver"] = "none"
	}
	var created atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := path.Base(r.URL.Path)
		created.CompareAndSwap(false, call == "create")
		_ = json.NewEncoder(w).Encode(map[string]any{
			"version": map[string]string{"ApiVersion": "1.41"},
			"info":    info,
			"create":  container.CreateResponse{Warnings: append(warnings, "no support for "+lacks)},
		}[call])
	}))
	defer server.Close()
	e := dockertest.Connect(t, "tcp://"+server.Listener.Addr().String())
	err = e.Create(t.Context(), "c", &container.Config{}, &container.HostConfig{Resources: asked})
	return created.Load(), err
}

func TestALimitThatTheEngineWouldDropIsRefused(t *testing.T) {
	t.Parallel()
	for key, c := range map[string]struct {
		needs string
		asked container.Resources
	}{
		"mem_limit":  {"MemoryLimit", container.Resources{Memory: 1 << 30}},
		"cpus":       {"CpuCfsQuota", container.Resources{NanoCPUs: 1e9}},
		"cpu_quota":  {"CpuCfsQuota", container.Resources{CPUQuota: 5000}},
		"cpuset":     {"CPUSet", container.Resources{CpusetCpus: "0"}},
		"pids_limit": {"PidsLimit", container.Resources{PidsLimit: new(int64(9))}},
	} {
		for _, lacks := range []string{c.needs, "cgroups"} {
			made, err := createOn(t, lacks, c.asked)
			requireCode(t, err, schema.HostUnfit, "cannot enforce "+key)
			require.False(t, made, key)

			made, err = createOn(t, lacks, container.Resources{CPUShares: 2, PidsLimit: new(int64(-1))})
			require.NoError(t, err, "no limit was asked for")
			require.True(t, made, key)
		}
		made, err := createOn(t, "SwapLimit", c.asked)
		require.NoError(t, err, key)
		require.True(t, made, key)
	}
	_, err := createOn(t, "SwapLimit", container.Resources{Memory: 1 << 30, MemorySwap: 1 << 30})
	requireCode(t, err, schema.HostUnfit, "cannot enforce memswap_limit")
}

func TestALimitThatTheEngineWarnsOfIsRefused(t *testing.T) {
	t.Parallel()
	const lacks = "Your kernel does not support "
	memory, both := container.Resources{Memory: 1 << 30}, container.Resources{Memory: 1 << 30, MemorySwap: 1 << 30}
	const noSwap = lacks + "swap limit capabilities or the cgroup is not mounted. Memory limited without swap."
	for warning, asked := range map[string]container.Resources{
		lacks + "memory limit capabilities or the cgroup is not mounted. Limitation discarded.": memory,
		lacks + "PIDs limit capabilities. PIDs limit discarded.":                                {PidsLimit: new(int64(9))},
		lacks + "CPU CFS scheduler. CPU period/quota discarded.":                                {CPUQuota: 5000},
		lacks + "cpuset or the cgroup is not mounted. Cpuset discarded.":                        {CpusetCpus: "0"},
		noSwap: both,
	} {
		_, err := createOn(t, "", asked, warning)
		requireCode(t, err, schema.HostUnfit, warning)
	}
	for _, harmless := range []string{
		noSwap, "IPv4 forwarding is disabled. Networking will not work.", lacks + "CPU shares. Shares discarded.",
		lacks + "OomKillDisable. OomKillDisable discarded.",
	} {
		_, err := createOn(t, "", memory, harmless)
		require.NoError(t, err)
	}
}
