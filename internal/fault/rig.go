package fault

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault/clock"
	"github.com/thesis/thesis/internal/fault/disk"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/schema"
)

// Rig is what clock and disk faults need to have in place before a service
// starts. A world that plans none of a family gets nothing of that family's.
type Rig struct {
	world  schema.World
	clocks *clock.Clocks
	disk   *disk.Disk
	users  map[string]disk.User
}

// NewRig returns the rig for a world's faults, with nothing started.
func NewRig(w schema.World) *Rig { return &Rig{world: w, users: map[string]disk.User{}} }

func noClocks(err error) error {
	if err == nil {
		return nil
	}
	return schema.HostUnfit.Reason("this host cannot do clock faults: %v", err).
		Try("run on x86-64 Linux where ptrace is allowed: kernel.yama.ptrace_scope below 3, and proc_mem.force_override=always")
}

// NeedsRig reports whether a kind of fault must be known of before its target boots.
func NeedsRig(kind string) bool {
	return strings.HasPrefix(kind, "clock.") || strings.HasPrefix(kind, "disk.")
}

// targets lists the services that the faults of a family may fall on.
func (r *Rig) targets(family string) (services []string) {
	if s := r.world.Scenario; s != nil && slices.ContainsFunc(s.Kinds, func(kind string) bool { return strings.HasPrefix(kind, family+".") }) {
		return r.world.ScenarioServices()
	}
	for _, f := range r.world.Faults {
		switch {
		case !strings.HasPrefix(f.Kind, family+"."):
		case len(f.Services) == 0:
			services = append(services, r.world.NodeNames()...)
		default:
			services = append(services, f.Services...)
		}
	}
	return services
}

// Hooks returns what the backend must call.
func (r *Rig) Hooks() backend.Hooks {
	hooks := backend.Hooks{BeforeProgram: map[string]func(int) error{}}
	for _, service := range r.targets("clock") {
		hooks.BeforeProgram[service] = func(pid int) error { return noClocks(r.clocks.Attach(service, pid)) }
	}
	if len(r.targets("disk")) > 0 {
		hooks.MountDisk = func(dir string) (err error) {
			if r.disk, err = disk.Mount(dir); err != nil {
				return schema.HostUnfit.Reason("this host cannot do disk faults: %v", err).
					Try("run `modprobe fuse` and `chmod 666 /dev/fuse` as root; in a container, add --device /dev/fuse")
			}
			return nil
		}
	}
	return hooks
}

// Prepare must be called once the backend is open, and before the members start.
func (r *Rig) Prepare(members []*cluster.Member) (err error) {
	if len(r.targets("clock")) > 0 {
		if r.clocks, err = clock.Start(); err != nil {
			return noClocks(err)
		}
	}
	for _, m := range members {
		if err == nil && slices.Contains(r.targets("disk"), m.Spec.Name) {
			r.users[m.Spec.Name], err = r.disk.Enrol(m.Service.Netns())
		}
	}
	return err
}

// Settle makes what the services wrote while they booted durable, as it would
// be on a system that had been up for a minute. Set-up scripts seldom sync.
func (r *Rig) Settle() error {
	if r.disk == nil {
		return nil
	}
	return r.disk.Settle()
}

// Close must follow the end of the services.
func (r *Rig) Close() {
	if r.disk != nil {
		r.disk.Close()
	}
	if r.clocks != nil {
		r.clocks.Close()
	}
}

// Check fails if the disk was lost, which would explain anything that the services did since.
func (r *Rig) Check() error {
	if err := r.Settle(); err != nil {
		return fmt.Errorf("the world's disk was lost: %w", err)
	}
	return nil
}

// diskSeed is the seed of the disk's draws for one fault on its nth member.
func (s Site) diskSeed(n int) uint64 { return prng.New(s.Seed, "disk", n).Uint64() }
