package system

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// DefaultPath is the PATH of a service that runs a program of the host, and sets none.
const DefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// scratchDirs are where a service may well put a program of its own making.
var scratchDirs = []string{"/dev", "/home", "/root", "/run", "/tmp", "/var"}

// MountAt returns the mount that holds an absolute path of a service, or nil, and the host's path that the service
// finds there, or "". For a volume that starts as a copy, that is the path of the original.
func (s System) MountAt(svc Service, inside string) (m *Mount, host string) {
	for i, m := range slices.Backward(svc.Mounts) {
		rest, holds := under(inside, m.Target)
		if !holds {
			continue
		}
		volume := slices.IndexFunc(s.Volumes, func(v Volume) bool { return v.Name == m.Source && v.Seed != "" })
		if m.Kind == MountHost {
			host = filepath.Join(m.Source, rest)
		} else if m.Kind == MountVolume && volume >= 0 {
			host = filepath.Join(s.Volumes[volume].Seed, m.Subpath, rest)
		}
		return &svc.Mounts[i], host
	}
	return nil, ""
}

func under(inner, dir string) (rest string, ok bool) {
	return strings.CutPrefix(path.Clean(inner)+"/", strings.TrimSuffix(path.Clean(dir), "/")+"/")
}

// Lacks reports whether a service surely cannot run the program that a command's first word names. With onHost, the
// service sees the host's files in place of an image's. What it could make for itself, it does not surely lack.
func (s System) Lacks(svc Service, word string, onHost bool) bool {
	dir := svc.WorkingDir
	if onHost {
		dir = cmp.Or(dir, filepath.ToSlash(s.Dir))
	}
	lacksAt := func(inside string) bool {
		if !path.IsAbs(inside) {
			inside = path.Join(dir, inside)
		}
		m, host := s.MountAt(svc, inside)
		_, inProject := under(inside, filepath.ToSlash(s.Dir))
		isScratch := slices.ContainsFunc(scratchDirs, func(dir string) bool {
			_, ok := under(inside, dir)
			return ok
		})
		if m == nil && onHost && (inProject || !isScratch) {
			host = inside
		} else if m == nil || m.Kind != MountHost {
			return false
		}
		info, err := os.Stat(host)
		return err != nil || info.IsDir() || info.Mode()&0o111 == 0
	}
	if strings.Contains(word, "/") {
		return lacksAt(word)
	}
	searched := DefaultPath
	if i := slices.IndexFunc(svc.Env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") }); i >= 0 {
		searched = strings.TrimPrefix(svc.Env[i], "PATH=")
	}
	return onHost && !slices.ContainsFunc(strings.Split(searched, ":"), func(dir string) bool {
		return !lacksAt(path.Join(dir, word))
	})
}

// RepositoryOf returns the top of the git repository that holds dir, or else dir.
func RepositoryOf(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err == nil {
			return top
		}
	}
	return dir
}
