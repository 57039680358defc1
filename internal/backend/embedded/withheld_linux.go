package embedded

import (
	"cmp"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/system"
)

// runnerPath is the variable in which the agent has the runner's PATH.
const runnerPath = "THESIS_RUNNER_PATH"

// sight is what one service sees of the host. It asks only the host, so it outlasts the service's view.
type sight struct {
	system.Service
	dirs []string
}

// Withheld implements backend.Screened.
func (b *Backend) Withheld(svc system.Service, name string) (why, hint string) {
	if svc.FromImage() {
		return "", ""
	}
	s := sight{svc, hostDirs(b.sys.Dir, svc.Program)}
	s.Env, s.WorkingDir = withDefaults(svc.Env, "PATH="+system.DefaultPath), cmp.Or(svc.WorkingDir, b.sys.Dir)
	if strings.Contains(name, "/") {
		return s.withheld(s.absolute(name), map[string]bool{})
	}
	if path := s.find(name, s.list("PATH")); path != "" {
		return s.withheld(path, map[string]bool{})
	}
	path := s.find(name, filepath.SplitList(os.Getenv(runnerPath)))
	if path == "" {
		return "", ""
	}
	onPath := fmt.Sprintf("add %s to PATH in the environment of %s", filepath.Dir(path), s.Name)
	if why, hint = s.withheld(path, map[string]bool{}); why != "" {
		return why, hint + ", and " + onPath
	}
	return fmt.Sprintf("%s is on your PATH, which %s does not inherit", path, s.Name), onPath
}

func (s sight) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.WorkingDir, path)
}

// list returns the folders in one of the service's variables.
func (s sight) list(variable string) []string {
	for _, entry := range s.Env {
		if value, ok := strings.CutPrefix(entry, variable+"="); ok {
			return filepath.SplitList(value)
		}
	}
	return nil
}

func (s sight) find(name string, dirs []string) string {
	for _, dir := range dirs {
		path := s.absolute(filepath.Join(dir, name))
		if source, _ := s.source(path); backend.IsFile(source) {
			return path
		}
	}
	return ""
}

// source returns the host's path that a service means by one of its own, if any, and whether the service sees it.
func (s sight) source(path string) (onHost string, seen bool) {
	for _, m := range slices.Backward(s.Mounts) {
		if system.Within(path, m.Target) && m.Kind == system.MountHost {
			return m.Source + strings.TrimPrefix(path, m.Target), true
		} else if system.Within(path, m.Target) {
			return "", true
		}
	}
	if system.Within(path, "/proc") || system.Within(path, "/dev") {
		return "", true
	}
	return path, slices.ContainsFunc(s.dirs, func(dir string) bool { return system.Within(path, dir) })
}

// withheld follows a path, and all that the file there needs in order to run, to the first that the service lacks.
func (s sight) withheld(path string, followed map[string]bool) (why, hint string) {
	const most = 200
	source, seen := s.source(path)
	info, err := os.Stat(source)
	if followed[path] || len(followed) > most || err != nil || !info.Mode().IsRegular() {
		return "", ""
	}
	followed[path] = true
	runs := info.Mode()&0o111 != 0
	switch {
	case !seen && !runs && (system.Within(path, "/var") || system.Within(path, "/run")):
		// That is the state of the host's own servers, which a service must not be given.
		return "", ""
	case !seen:
		dir := installation(s.dirs, path)
		return fmt.Sprintf("%s is on the host, but outside what %s sees of it", path, s.Name),
			fmt.Sprintf(`add "%s:%s:ro" to the volumes of %s`, dir, dir, s.Name)
	}
	if next := s.throughLink(path); next != "" {
		if why, hint = s.withheld(next, followed); why != "" {
			why = fmt.Sprintf("%s leads to %s: %s", path, next, why)
		}
		return why, hint
	}
	if runs && child.Noexec(source) {
		return source + " is on a noexec mount", noexecHint
	}
	for _, need := range s.needs(path, source) {
		if why, hint = s.withheld(need, followed); why != "" {
			return fmt.Sprintf("%s needs %s: %s", path, filepath.Base(need), why), hint
		}
	}
	return "", ""
}

// installation is what to show for a file's sake: its folder, or the one above bin or lib, if that is no home.
func installation(shown []string, path string) string {
	dir := filepath.Dir(path)
	candidates := []string{dir}
	if slices.Contains([]string{"bin", "sbin", "lib", "lib64", "libexec"}, filepath.Base(dir)) {
		candidates = []string{filepath.Dir(dir), dir}
	}
	for _, dir := range candidates {
		isInside := func(other string) bool { return system.Within(other, dir) }
		if system.IsInstallation(dir) && !slices.ContainsFunc(shown, isInside) {
			return dir
		}
	}
	return path
}

// throughLink returns a path with its first symbolic link replaced, or "" if the service sees none in it.
func (s sight) throughLink(path string) string {
	prefix := "/"
	for name := range strings.SplitSeq(path, "/") {
		prefix = filepath.Join(prefix, name)
		source, seen := s.source(prefix)
		isMount := slices.ContainsFunc(s.Mounts, func(m system.Mount) bool { return m.Target == prefix })
		if target, err := os.Readlink(source); err == nil && seen && !isMount {
			if !filepath.IsAbs(target) {
				target = filepath.Join(filepath.Dir(prefix), target)
			}
			return filepath.Join(target, strings.TrimPrefix(path, prefix))
		}
	}
	return ""
}

// needs lists a script's interpreter, or a binary's loader and the libraries that it finds by paths of its own.
func (s sight) needs(path, source string) (paths []string) {
	if interpreter := interpreterOf(source); interpreter != "" {
		paths = append(paths, s.absolute(strings.TrimSpace(interpreter)))
	}
	binary, err := elf.Open(source)
	if err != nil {
		return paths
	}
	defer binary.Close()
	dirs := s.list("LD_LIBRARY_PATH")
	origin := strings.NewReplacer("$ORIGIN", filepath.Dir(path), "${ORIGIN}", filepath.Dir(path))
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH} {
		lists, _ := binary.DynString(tag)
		dirs = append(dirs, filepath.SplitList(origin.Replace(strings.Join(lists, ":")))...)
	}
	libraries, _ := binary.ImportedLibraries()
	for _, library := range libraries {
		if filepath.IsAbs(library) {
			paths = append(paths, library)
		} else if found := s.find(library, dirs); found != "" {
			paths = append(paths, found)
		}
	}
	return paths
}
