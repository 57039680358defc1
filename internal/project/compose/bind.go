package compose

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text/suggest"
)

const (
	markHint = "fresh starts it empty in each world, and seed starts it as a copy"
	// stateDir is never copied.
	stateDir = ".prothesis"
)

var (
	engineSockets = []string{"docker.sock", "podman.sock", "containerd.sock"}
	// hostState lists the folders that hold the host's devices, processes and sockets.
	hostState = []string{"/dev", "/proc", "/run", "/sys", "/var/run", "/var/lib/docker"}
	// placeholders keep a folder in version control, and do not make it non-empty.
	placeholders = []string{".gitkeep", ".keep", ".gitignore", ".placeholder", ".DS_Store"}
)

// bind is a service's use of a host path.
type bind struct {
	in *instance
	at spot
	// source has its links resolved, so that two ways to one folder share it.
	source string
	mount  system.Mount
	mark   mark
}

// copied is a host path that a volume stands in for.
type copied struct {
	source, volume string
	mark           mark
	// first is the use that decided the mark.
	first bind
}

// inside returns path relative to dir, if it is dir ("") or under it.
func inside(path, dir string) (string, bool) {
	rest, ok := strings.CutPrefix(filepath.ToSlash(path)+"/", strings.TrimSuffix(filepath.ToSlash(dir), "/")+"/")
	return strings.TrimSuffix(rest, "/"), ok
}

// realPath resolves the links in the part of a path that exists.
func realPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	} else if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// checkSource refuses a host path through which a service could act on the host.
func (st *storage) checkSource(in *instance, at spot, source string) {
	const hint = "list the service under leave_out in thesis.yaml, or replace its volumes with `volumes: !override [...]` in an override file"
	real := realPath(source)
	info, err := os.Stat(real)
	switch {
	case slices.Contains(engineSockets, filepath.Base(source)):
		st.fail(at, hint, "service %s mounts the engine's socket, with which it could leave its world", in.config.Name)
	case source == os.DevNull:
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		st.fail(at, "correct the path or its permissions", "service %s: cannot use %s: %v", in.config.Name, st.shown(source), cause(err))
	case err == nil && info.Mode().IsRegular():
	case err == nil && !info.IsDir(), slices.ContainsFunc(hostState, func(dir string) bool {
		_, under := inside(real, dir)
		_, above := inside(dir, real)
		_, own := inside(real, realPath(st.Dir))
		return (under || above) && !own
	}):
		st.fail(at, hint, "service %s mounts %s, which leads to the host's devices, processes or sockets", in.config.Name, st.shown(source))
	}
}

// shown is a host path as a message gives it.
func (st *storage) shown(source string) string {
	for _, dir := range []string{st.Dir, realPath(st.Dir)} {
		if rel, ok := inside(source, dir); ok {
			return "./" + st.vars.hide(rel)
		}
	}
	return st.vars.hide(source)
}

func (st *storage) addBind(in *instance, at spot, source string, m system.Mount, mayBeMissing bool) {
	st.checkSource(in, at, source)
	if !mayBeMissing && !exists(source) {
		st.fail(at, "create it, or remove create_host_path", "service %s: %s does not exist", in.config.Name, st.shown(source))
	}
	if source == os.DevNull {
		m.Source = st.volume("file "+in.Name+m.Target, system.Volume{Name: in.Name + m.Target, File: &system.File{Mode: 0o666}})
		st.mount(in, at, m)
		return
	}
	// An image's files never show through a bind.
	m.Subpath, m.NoCopy = "", true
	st.binds = append(st.binds, bind{in, at, realPath(source), m, in.own.Binds[path.Clean(m.Target)]})
}

// placeBinds turns binds into mounts. What any service may write becomes a
// volume, and every service that reaches it, by whatever path, sees that volume.
func (st *storage) placeBinds() {
	st.checkMarks()
	slices.SortStableFunc(st.binds, func(a, b bind) int {
		// A marked use of a path comes first, and so decides for the others.
		return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(b.mark, a.mark))
	})
	for _, b := range st.binds {
		if !b.mount.ReadOnly || b.mark != "" || !exists(b.source) {
			st.addCopy(b)
		}
	}
	for _, b := range st.binds {
		m := b.mount
		if holder, rel, ok := holderOf(st.copies, b.source); ok && (holder.mark == seed || !isKept(b)) {
			m.Source, m.Subpath = holder.volume, rel
			st.addFolder(holder, rel, b.source)
		} else {
			m.Kind, m.Source, m.NoCopy = system.MountHost, b.source, false
		}
		st.mount(b.in, b.at, m)
	}
	for _, b := range st.binds {
		for _, c := range st.copies {
			rel, ok := inside(c.source, b.source)
			target := path.Join(b.mount.Target, rel)
			// A mount point cannot be made in a read-only folder.
			if ok && !b.in.hasMount(target) && (!b.mount.ReadOnly || exists(c.source)) {
				if !st.tallyMount(b.at, b.in) {
					return
				}
				st.mount(b.in, b.at, system.Mount{Kind: system.MountVolume, Source: c.volume, Target: target, ReadOnly: b.mount.ReadOnly, NoCopy: true})
			}
		}
	}
}

func (st *storage) volumeOf(c copied) *system.Volume {
	return &st.sys.Volumes[slices.IndexFunc(st.sys.Volumes, func(v system.Volume) bool { return v.Name == c.volume })]
}

// addFolder gives a folder in a fresh volume the owner and mode of the host's.
func (st *storage) addFolder(holder copied, rel, source string) {
	v := st.volumeOf(holder)
	if info, err := os.Stat(source); err == nil && info.IsDir() && holder.mark == fresh {
		uid, gid := owner(info)
		v.Folders = slices.Compact(append(v.Folders, system.Folder{Path: rel, Mode: info.Mode() &^ fs.ModeDir, UID: uid, GID: gid}))
	}
}

// isKept reports whether a bind reads a file of the host, which a fresh folder around it would lack.
func isKept(b bind) bool { return b.mount.ReadOnly && isFile(b.source) }

// holderOf returns the innermost copy that holds source.
func holderOf(copies []copied, source string) (copied, string, bool) {
	for _, c := range slices.Backward(copies) {
		if rel, ok := inside(source, c.source); ok {
			return c, rel, true
		}
	}
	return copied{}, "", false
}

// addCopy adds a volume for a bind's source, unless a copy that there is can hold it.
func (st *storage) addCopy(b bind) {
	holder, rel, held := holderOf(st.copies, b.source)
	wanted := b.mark
	switch {
	case isFile(b.source) && wanted != fresh:
		wanted = seed
	case isFile(b.source):
		st.fail(b.at, "remove the mark: a file is copied for each world", "service %s: %s is a file, and cannot be fresh", b.in.config.Name, st.shown(b.source))
	case wanted == seed && !exists(b.source):
		st.fail(b.at, "create it, or mark it fresh", "service %s: %s is marked seed, and does not exist", b.in.config.Name, st.shown(b.source))
	case wanted == "" && held && rel == "":
		wanted = holder.mark
	case wanted == "" && (held && holder.mark == fresh || isEmpty(b.source)):
		wanted = fresh
	case wanted == "":
		wanted = seed
		st.seedUnmarked(b)
	}
	if held && holder.mark == wanted {
		return
	} else if held && rel == "" {
		st.fail(b.at, "give it the same mark in every service", "%s is marked both fresh and seed", st.shown(b.source))
	}
	v := system.Volume{Name: "bind-" + b.in.Name + b.mount.Target}
	if wanted == seed {
		v.Seed = b.source
	}
	st.copies = append(st.copies, copied{b.source, st.volume("bind "+b.source, v), wanted, b})
}

func isEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !slices.Contains(placeholders, e.Name()) })
}

// checkMarks refuses a mark that is on no bind.
func (st *storage) checkMarks() {
	for _, in := range st.instances {
		var targets []string
		for _, b := range st.binds {
			if b.in == in {
				targets = append(targets, path.Clean(b.mount.Target))
			}
		}
		for _, target := range sortedKeys(in.own.Binds) {
			if !slices.Contains(targets, target) {
				st.fail(st.service(in.config.Name, extensionKey, "binds", target), "name the path inside the service, to the right of the colon",
					"service %s has no bind mount at %s%s", in.config.Name, target, st.vars.hide(suggest.For(target, targets)))
			}
		}
	}
}

// checkOldLogs refuses a log file that a world would start with, since its
// lines would be held against the service.
func (st *storage) checkOldLogs() {
	for _, b := range st.binds {
		i := slices.IndexFunc(b.in.Mounts, func(m system.Mount) bool { return m.Target == path.Clean(b.mount.Target) })
		if slices.ContainsFunc(st.sys.Volumes, func(v system.Volume) bool { return v.Name == b.in.Mounts[i].Source && v.Seed == "" }) {
			continue
		}
		depth := strings.Count(b.in.Mounts[i].Target, "/") + 1
		for _, pattern := range b.in.own.Logs {
			parts := strings.Split(pattern, "/")
			if ok, _ := path.Match(strings.Join(parts[:min(depth, len(parts))], "/"), b.in.Mounts[i].Target); !ok {
				continue
			}
			files := []string{""}
			if depth < len(parts) {
				files, _ = fs.Glob(os.DirFS(b.source), path.Join(parts[depth:]...))
			}
			for _, file := range files {
				if info, err := os.Stat(filepath.Join(b.source, file)); err == nil && !info.IsDir() && info.Size() > 0 {
					st.fail(st.service(b.in.config.Name, extensionKey, "logs"), "empty the file, or mark its folder fresh",
						"service %s: the log %s has lines from before the world", b.in.config.Name, st.shown(filepath.Join(b.source, file)))
				}
			}
		}
	}
}
