package embedded

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/moby/sys/userns"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
)

// overlay returns the binding for a system.MountOverlay, which it makes the first time.
func (b *Backend) overlay(m system.Mount, isWorkingDir bool) (binding, error) {
	layers := backend.LayersOf(b.dir, m)
	bind := binding{source: merged(layers), target: m.Target}
	if _, err := os.Stat(bind.source); err == nil {
		return bind, nil
	}
	if err := errors.Join(layers.Make(), os.Mkdir(bind.source, 0o755)); err != nil {
		return bind, err
	}
	options := layers.Options()
	if userns.RunningInUserNS() {
		options += ",userxattr"
	}
	mustCopy := isWorkingDir && isForeign(m.Source) && isCopyable(m.Source, func(fs.FileInfo) {})
	if !mustCopy && unix.Mount("overlay", bind.source, "overlay", 0, options) == nil || m.NoCopy {
		return bind, nil
	}
	if !isWorkingDir {
		return bind, bindMount(m.Source, bind.source, true)
	}
	copied := system.Volume{Seed: m.Source}
	return bind, errors.Join(os.Remove(bind.source), backend.MakeVolume(bind.source, copied, false))
}

// merged is where an overlay is mounted, or what takes its place.
func merged(layers backend.Layers) string { return filepath.Join(layers.Dir, "merged") }

// isForeign reports whether a folder's owner or group has no id in this user namespace. An overlay cannot change
// what is below the top of such a folder.
func isForeign(dir string) bool {
	var about unix.Stat_t
	return idmap.Current().Kind != idmap.Root && unix.Stat(dir, &about) == nil && (about.Uid != 0 || about.Gid != 0)
}

// isCopyable reports whether all of a file or folder can be read, and is little enough to copy for each world. It
// shows visit each entry that it looks at.
func isCopyable(source string, visit func(fs.FileInfo)) bool {
	entries, size := 20_000, int64(128<<20)
	top, err := filepath.EvalSymlinks(source)
	return err == nil && filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil:
			return err
		case info.Name() == backend.StateDir:
			return filepath.SkipDir
		}
		if entries, size = entries-1, size-info.Size(); entries < 0 || size < 0 {
			return unix.EFBIG
		}
		if visit(info); info.Mode().IsRegular() {
			return unix.Access(path, unix.R_OK)
		}
		return nil
	}) == nil
}
