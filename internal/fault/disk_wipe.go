package fault

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

var wipeShared = Param{
	Name: "shared", Summary: "keep leaves alone a volume to which another service can write; refuse runs no such world",
	Default: "refuse", Plain: oneOf("refuse", "keep"),
}

var diskWipe = Kind{
	Name:       "disk.wipe",
	Summary:    "kills the target, removes all that it has stored, and starts it again at the window's end",
	Params:     []Param{wipeShared},
	Holds:      HoldsProcess,
	Needs:      keptOriginals,
	OnlyInFull: true,
	Check:      checkShared,
	Lasts:      true,
	Destroys:   true,
	Demands:    always(wroteToDisk),
	Inject: func(ctx context.Context, s Site) (Effect, error) {
		for _, m := range s.Members {
			m.NoteListening()
		}
		if err := each(s.Members, func(m *cluster.Member) error { return killMember(ctx, m) }); err != nil {
			return nil, err
		}
		w := wiped{killed: s.Members}
		for _, m := range s.Members {
			removed, err := s.wipe(ctx, m)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", m.Spec.Name, err)
			}
			w.removed = append(w.removed, removed)
		}
		return w, nil
	},
	Depict: func(f schema.RealizedFault, _ []string) Picture {
		return Picture{Note: "the storage of " + strings.Join(f.Services, ", ") + " was wiped"}
	},
}

// keptOriginals has the backend keep what each target's storage held before its first start.
var keptOriginals = &Facility{
	install: func(targets []string, hooks *backend.Hooks) installation {
		hooks.Wiped = targets
		return inBackend{}
	},
}

// inBackend is an installation whose work is all the backend's.
type inBackend struct{}

func (inBackend) prepare([]*cluster.Member) error { return nil }
func (inBackend) settle() error                   { return nil }
func (inBackend) release() error                  { return nil }
func (inBackend) close()                          {}

// checkShared refuses to leave a volume in silence: the target's data may be in it.
func checkShared(f Planned) error {
	if f.Param(wipeShared.Name) == "keep" {
		return nil
	}
	for _, svc := range f.System.Services {
		together := f.Services
		if len(together) == 0 && slices.Contains(f.Nodes, svc.Name) {
			together = []string{svc.Name}
		}
		for _, m := range svc.Mounts {
			if !m.IsWritableVolume() || !slices.Contains(together, svc.Name) {
				continue
			}
			if others := f.System.Outsiders(m, together); len(others) > 0 {
				return fmt.Errorf("%s can write to what %s has at %s: mount that read-only, wipe both as a group, "+
					"or add shared=keep to leave it as it is", others[0], svc.Name, m.Target)
			}
		}
	}
	return nil
}

func (s Site) wipe(ctx context.Context, m *cluster.Member) (map[string]int64, error) {
	storage, can := m.Service.(backend.Wipeable)
	if !can {
		return nil, schema.HostUnfit.Reason("this backend cannot wipe a service")
	}
	// Otherwise a later loss of power would undo changes from before the wipe, and so bring files back.
	if d, has := s.Facilities.installed[failingDisk].(*worldDisk); has && slices.Contains(d.targets, m.Spec.Name) {
		if err := d.SettleUser(d.users[m.Spec.Name]); err != nil {
			return nil, err
		}
	}
	var together []string
	for _, other := range s.Members {
		together = append(together, other.Spec.Name)
	}
	return storage.Wipe(ctx, together)
}

type wiped struct {
	killed
	// removed has, for each member, the bytes that were removed at each of its paths.
	removed []map[string]int64
}

func (w wiped) Prove(ctx context.Context) (map[string]int64, error) {
	figures, err := w.killed.Prove(ctx)
	if err != nil {
		return nil, err
	}
	for i, m := range w.killed {
		before := figures["bytes_removed"]
		for _, bytes := range w.removed[i] {
			figures["bytes_removed"] += bytes
		}
		if figures["bytes_removed"] == before && !w.sharesWithEarlier(i) {
			return nil, fmt.Errorf("%s had stored nothing that could be removed", m.Spec.Name)
		}
	}
	return figures, nil
}

// sharesWithEarlier reports whether a member mounts a volume from which an earlier member's wipe removed something.
func (w wiped) sharesWithEarlier(i int) bool {
	for j, earlier := range w.killed[:i] {
		for _, theirs := range earlier.Spec.Mounts {
			same := func(own system.Mount) bool { return own.Source == theirs.Source && own.Subpath == theirs.Subpath }
			if w.removed[j][theirs.Target] > 0 && slices.ContainsFunc(w.killed[i].Spec.Mounts, same) {
				return true
			}
		}
	}
	return false
}

func (w wiped) Details() map[string][]string {
	details := map[string][]string{}
	for i, m := range w.killed {
		for _, path := range slices.Sorted(maps.Keys(w.removed[i])) {
			details["wiped"] = append(details["wiped"],
				fmt.Sprintf("%s:%s (%d bytes)", m.Spec.Name, path, w.removed[i][path]))
		}
		for _, mount := range m.Spec.Mounts {
			if _, was := w.removed[i][mount.Target]; mount.IsWritableVolume() && !was {
				details["kept"] = append(details["kept"], m.Spec.Name+":"+mount.Target)
			}
		}
	}
	return details
}
