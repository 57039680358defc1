package embedded

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// hasOwners reports whether the agent has ids besides its own.
func hasOwners() bool { return idmap.Current().Kind != idmap.Single }

// useDockersUmask sets that of the agent and of all that it starts, if any of the services is from an image. The
// runner's might close to an image's users the folders that are made for them.
func useDockersUmask(services ...system.Service) {
	if slices.ContainsFunc(services, system.Service.FromImage) {
		syscall.Umask(0o022)
	}
}

// makeOwnedVolume makes a volume whose files have the owners that they would have under Docker.
func makeOwnedVolume(path string, v system.Volume) error {
	ids := idmap.Current()
	v.Folders = slices.Clone(v.Folders)
	for i, f := range v.Folders {
		v.Folders[i].UID, v.Folders[i].GID = orRoot(f.UID, ids.UIDs), orRoot(f.GID, ids.GIDs)
	}
	if f := v.File; f != nil && (f.UID >= ids.UIDs || f.GID >= ids.GIDs) {
		return schema.HostUnfit.Reason("its owner is %d:%d, and this user's ids end at %d:%d",
			f.UID, f.GID, ids.UIDs-1, ids.GIDs-1).Try("give it a lower uid and gid, or widen your range in /etc/subuid")
	}
	if err := backend.MakeVolume(path, v, true); err != nil || v.Seed == "" || runner() == (system.Owner{}) {
		return err
	}
	return filepath.Walk(path, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		err = os.Lchown(path, asOnHost(int(stat.Uid), runner().UID), asOnHost(int(stat.Gid), runner().GID))
		if err == nil && info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
			err = os.Chmod(path, info.Mode())
		}
		return err
	})
}

// runner returns the ids of whoever started the agent, whose files the agent sees as root's.
var runner = sync.OnceValue(func() (o system.Owner) {
	for file, id := range map[string]*int{"uid_map": &o.UID, "gid_map": &o.GID} {
		lines, _ := os.ReadFile("/proc/self/" + file)
		_, _ = fmt.Sscan(string(lines), new(int), id)
	}
	return system.Owner{UID: orRoot(o.UID, idmap.Current().UIDs), GID: orRoot(o.GID, idmap.Current().GIDs)}
})

// orRoot puts 0 in place of an id that is not among the first count.
func orRoot(id, count int) int {
	if id >= count {
		return 0
	}
	return id
}

// asOnHost turns the id that the agent sees on a file of the host into the one that the runner sees. All that have no
// number here look alike, and are taken for root.
func asOnHost(id, runner int) int {
	const unnumbered = 65534
	switch id {
	case 0:
		return runner
	case unnumbered:
		return 0
	}
	return id
}
