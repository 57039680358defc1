package engine

import (
	"context"
	"regexp"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/system"
	"github.com/docker/docker/client"

	"github.com/thesis/thesis/pkg/schema"
)

// What the engine's warnings say of a limit that it left out.
var (
	droppedLimit = regexp.MustCompile(`(?i)\b(limit(ation)?|quota|cpuset) (is |was )?(discarded|ignored|dropped)`)
	droppedSwap  = regexp.MustCompile(`(?i)\bswap limit\b|without swap`)
)

// CannotEnforce is the refusal of a limit, named as in Compose, that would not be in force.
func CannotEnforce(limit, evidence string) error {
	return schema.HostUnfit.Reason("this engine cannot enforce %s: %s", limit, evidence).
		Try("give the engine that cgroup controller (see: docker info), or remove the limit")
}

func limitsPids(r container.Resources) bool { return r.PidsLimit != nil && *r.PidsLimit > 0 }

func limited(r container.Resources) bool {
	return r.Memory > 0 || r.NanoCPUs > 0 || r.CPUQuota > 0 || r.CpusetCpus != "" || limitsPids(r)
}

// info is asked for once, since some engines take long to gather it.
func (e *Engine) info(ctx context.Context) (*system.Info, error) {
	e.askingInfo.Lock()
	defer e.askingInfo.Unlock()
	if e.knownInfo != nil {
		return e.knownInfo, nil
	}
	info, err := Ask(ctx, e, "asking what the engine can do",
		func(ctx context.Context, api *client.Client) (system.Info, error) { return api.Info(ctx) })
	if err == nil {
		e.knownInfo = &info
	}
	return &info, err
}

// CheckLimits refuses a limit that the engine says it cannot enforce. One with no cgroups would give no warning.
func (e *Engine) CheckLimits(ctx context.Context, asked container.Resources) error {
	if !limited(asked) {
		return nil
	}
	can, err := e.info(ctx)
	if err != nil {
		return err
	}
	for _, limit := range []struct {
		key       string
		asked, ok bool
	}{
		{"mem_limit", asked.Memory > 0, can.MemoryLimit},
		{"memswap_limit", asked.Memory > 0 && asked.MemorySwap > 0, can.SwapLimit || e.podman()},
		{"cpus", asked.NanoCPUs > 0, can.CPUCfsQuota},
		{"cpu_quota", asked.CPUQuota > 0, can.CPUCfsQuota},
		{"cpuset", asked.CpusetCpus != "", can.CPUSet},
		{"pids_limit", limitsPids(asked), can.PidsLimit},
	} {
		if limit.asked && (!limit.ok || can.CgroupDriver == "none") {
			return CannotEnforce(limit.key, "it has no cgroup controller for that")
		}
	}
	return nil
}

// checkWarnings refuses a container that the engine made without one of its limits. A host that does not account
// for swap warns of that with every limit on memory, which is no loss unless swap was to be limited too.
func checkWarnings(asked container.Resources, warnings []string) error {
	for _, warning := range warnings {
		switch swap := droppedSwap.MatchString(warning); {
		case swap && asked.MemorySwap > 0:
			return CannotEnforce("memswap_limit", warning)
		case !swap && limited(asked) && droppedLimit.MatchString(warning):
			return CannotEnforce("a limit", warning)
		}
	}
	return nil
}
