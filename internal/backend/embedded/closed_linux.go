package embedded

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/image"
	"github.com/thesis/thesis/internal/system"
)

// closeFolders is for a single id, with which a service owns every file. It takes the owner's write bit from each
// volume and working folder in which, under Docker, nobody who has it could make a file. In doubt it leaves one open.
func (b *Backend) closeFolders() (err error) {
	for _, v := range b.sys.Volumes {
		if v.Seed == "" && v.File == nil && len(v.Folders) == 0 && isClosedVolume(b.sys.Services, v.Name) {
			err = errors.Join(err, takeWriteBit(b.volume(v.Name), "/"))
		}
	}
	for _, svc := range b.sys.Services {
		if dir, closed := closedWorkingDir(svc); closed {
			root, mounting := b.rootOf(svc)
			err = errors.Join(err, mounting, takeWriteBit(root.dir, dir))
		}
	}
	return err
}

func takeWriteBit(top, dir string) error {
	return within(top, dir, func(root *os.Root, path string) error {
		info, err := root.Stat(path)
		if err != nil {
			return err
		}
		return root.Chmod(path, info.Mode()&^0o200)
	})
}

// isClosedVolume reports whether no service could write to a volume, whichever of their images fills it.
func isClosedVolume(services []system.Service, name string) bool {
	var writers []account
	var folders []system.Folder
	for _, svc := range services {
		for _, m := range svc.Mounts {
			if m.Kind != system.MountVolume || m.Source != name {
				continue
			}
			folder, known := imageFolder(svc, m.Target)
			if m.NoCopy {
				folder, known = newFolder, true
			}
			as, ordinary := ordinaryAccount(svc)
			if !known || m.Subpath != "" || !m.ReadOnly && !ordinary {
				return false
			}
			if folders = append(folders, folder); !m.ReadOnly {
				writers = append(writers, as)
			}
		}
	}
	return len(writers) > 0 &&
		!slices.ContainsFunc(writers, func(as account) bool { return slices.ContainsFunc(folders, as.mayWrite) })
}

// closedWorkingDir returns a service's working folder, if that is in its image and it could not write to it.
func closedWorkingDir(svc system.Service) (dir string, closed bool) {
	as, ordinary := ordinaryAccount(svc)
	merged, _ := image.Merge(svc)
	dir = merged.WorkingDir
	_, inImage := svc.Root.Owners[dir]
	folder, known := imageFolder(svc, dir)
	// A tmpfs takes the mode of the folder that it hides.
	hides := func(m system.Mount) bool { return system.Within(dir, m.Target) }
	return dir, ordinary && inImage && known && !as.mayWrite(folder) && !slices.ContainsFunc(svc.Mounts, hides)
}

// ordinaryAccount returns who Docker would run a service as, if that is not root and no hook has another user.
func ordinaryAccount(svc system.Service) (as account, is bool) {
	hasUser := func(h system.Hook) bool { return h.User != "" }
	hooks := slices.Concat(svc.Lifecycle.PostStart, svc.Lifecycle.PreStop)
	if !svc.FromImage() || svc.IsStandIn() || slices.ContainsFunc(hooks, hasUser) {
		return as, false
	}
	svc, err := image.Merge(svc)
	if err == nil {
		as, err = accountOf(svc, idmap.Map{Kind: idmap.Root, UIDs: math.MaxInt32, GIDs: math.MaxInt32})
	}
	return as, err == nil && as.UID != 0
}

// newFolder is what Docker makes where an image has nothing.
var newFolder = system.Folder{Mode: 0o755}

// imageFolder returns the real owner and the mode of what a service's image has at a path, if those are known.
func imageFolder(svc system.Service, path string) (folder system.Folder, known bool) {
	if !svc.FromImage() {
		return folder, false
	}
	info, err := layers(svc.Root.Layers).stat(path)
	if err != nil {
		return newFolder, errors.Is(err, fs.ErrNotExist)
	}
	owner, known := svc.Root.Owners[path]
	return system.Folder{Mode: info.Mode().Perm(), UID: owner.UID, GID: owner.GID}, known && info.IsDir()
}

// mayWrite is true of an owner whatever the mode, since it could change that.
func (a account) mayWrite(f system.Folder) bool {
	return a.UID == f.UID || f.Mode&0o002 != 0 || f.Mode&0o020 != 0 && slices.Contains(a.Groups, f.GID)
}
