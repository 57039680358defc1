package docker

import (
	"context"
	"os"

	"github.com/docker/docker/api/types/container"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	"github.com/thesis/thesis/internal/system"
)

func resourcesOf(svc system.Service) container.Resources {
	r := container.Resources{
		Memory: svc.Memory, MemorySwap: svc.MemorySwap, NanoCPUs: svc.NanoCPUs, CpusetCpus: svc.CPUSet,
		CPUQuota: svc.CPUQuota, CPUPeriod: svc.CPUPeriod,
	}
	if svc.Pids != 0 {
		r.PidsLimit = &svc.Pids
	}
	for _, u := range svc.Ulimits {
		r.Ulimits = append(r.Ulimits, &container.Ulimit{Name: u.Name, Soft: u.Soft, Hard: u.Hard})
	}
	return r
}

// checkEngine asks the engine about each service's limits, as it is asked before each container is made.
func checkEngine(ctx context.Context, sys system.System) error {
	e, err := engine.Connect(ctx, os.Getenv)
	if err != nil {
		return err
	}
	defer e.Close()
	for _, svc := range sys.Services {
		if err := e.CheckLimits(ctx, resourcesOf(svc)); err != nil {
			return failureOf(svc, err)
		}
	}
	return nil
}
