package fault

import (
	"fmt"
	"slices"
	"sync"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault/disk"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/schema"
)

var diskFile = Param{
	Name:    "file",
	Summary: "which files: a glob for the name of a file or of a folder above it, such as *.log or snap/db",
	Default: "*", Plain: func(glob string) (string, error) { return glob, disk.Pattern(glob).Check() },
}

var failingDisk = &Facility{
	Name:   "disk",
	Proves: "started a service on a disk that can fail",
	// No capability opens /dev/fuse.
	Privileged: true,
	install: func(targets []string, hooks *backend.Hooks) installation {
		d := &worldDisk{targets: targets, users: map[string]disk.User{}, shared: map[string]bool{}}
		hooks.MountDisk = d.mount
		for _, service := range targets {
			addBeforeProgram(hooks, service, func(pid int) error { return d.admit(service, pid) })
		}
		return d
	},
}

type worldDisk struct {
	// Disk is nil until the backend has it mounted.
	*disk.Disk
	targets []string
	users   map[string]disk.User
	// shared has the services whose network namespace holds another too.
	shared map[string]bool
	// unseen says, for a service that may lose power, why calls of sync and syncfs that keep its files may have been missed.
	unseen sync.Map
}

func (s Site) disk() *worldDisk { return s.Facilities.installed[failingDisk].(*worldDisk) }

// diskSeed is the seed of the disk's draws for one fault on its nth member.
func (s Site) diskSeed(n int) uint64 { return prng.New(s.Seed, "disk", n).Uint64() }

func (d *worldDisk) mount(dir string, size int64) (err error) {
	if d.Disk, err = disk.Mount(dir, size); err != nil {
		return schema.HostUnfit.Reason("this host cannot do disk faults: %v", err).
			Try("run `modprobe fuse` and `chmod 666 /dev/fuse` as root; in a container, add --device /dev/fuse")
	}
	return nil
}

func (d *worldDisk) prepare(members []*cluster.Member) (err error) {
	if d.Disk == nil {
		return schema.HostUnfit.Reason("this backend cannot do disk faults")
	}
	for _, m := range members {
		if owner := m.Spec.NetworkOf; owner != "" {
			d.shared[m.Spec.Name], d.shared[owner] = true, true
		}
	}
	for _, m := range members {
		switch name := m.Spec.Name; {
		case err != nil || !slices.Contains(d.targets, name):
		case d.shared[name]:
			d.users[name], err = d.NewUser()
		default:
			d.users[name], err = d.Enrol(m.Service.Netns())
		}
	}
	return err
}

// admit tells the disk of each start of a service that it cannot know by its network.
func (d *worldDisk) admit(service string, pid int) error {
	if !d.shared[service] {
		return nil
	}
	return d.Admit(disk.Admission{User: d.users[service], Pid: pid})
}

// settle makes what the services wrote while they booted durable, as it would
// be on a system that had been up for a minute. Set-up scripts seldom sync.
func (d *worldDisk) settle() error { return d.Settle() }

func (d *worldDisk) release() error {
	if d.Disk == nil {
		return nil
	}
	if err := d.Release(); err != nil {
		return fmt.Errorf("the world's disk was lost: %w", err)
	}
	return nil
}

func (d *worldDisk) close() {
	if d.Disk != nil {
		d.Close()
	}
}
