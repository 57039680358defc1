package fault

import (
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/fault/disk"
	"github.com/thesis/thesis/internal/system"
)

// watchSyncs has the backend tell the disk of the calls that Linux does not pass to it: those of the services that may
// lose power, and of all that share a volume with one.
func (d *worldDisk) watchSyncs(sys system.System, targets []string) map[string]backend.SyncWatcher {
	// keeps lists, for each caller, the targets whose files its calls keep.
	keeps := map[string][]string{}
	for _, svc := range sys.Services {
		if slices.Contains(targets, svc.Name) {
			for _, caller := range append(sys.Sharers(svc), svc) {
				keeps[caller.Name] = append(keeps[caller.Name], svc.Name)
			}
		}
	}
	watchers := map[string]backend.SyncWatcher{}
	for _, caller := range sys.Services {
		if kept := keeps[caller.Name]; kept != nil {
			watchers[caller.Name] = d.watcherOf(caller, kept)
		}
	}
	return watchers
}

func (d *worldDisk) watcherOf(caller system.Service, kept []string) backend.SyncWatcher {
	var volumes []string
	for _, name := range caller.Volumes() {
		volumes = append(volumes, backend.VolumeOnDisk(name))
	}
	return backend.SyncWatcher{
		Sync: func(thread int) error {
			return d.Sync(disk.Syncing{User: d.users[caller.Name], Volumes: volumes, Thread: thread})
		},
		Unseen: func(why string) {
			for _, target := range kept {
				d.unseen.Store(target, fmt.Sprintf("%s: %s", caller.Name, why))
			}
		},
	}
}
