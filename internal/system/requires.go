package system

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// IsRequirement reports whether a text can be an entry of Requires: one or more alternatives, joined by "|". Each is
// the name of a program on the service's PATH, or an absolute pattern as for path.Match.
func IsRequirement(entry string) bool {
	return !slices.ContainsFunc(strings.Split(entry, "|"), func(one string) bool {
		_, err := path.Match(one, "")
		return err != nil || one == "" || strings.Contains(one, "/") != path.IsAbs(one)
	})
}

// Unsatisfied names the first of a service's Requires that this host lacks, by its first alternative, or returns "".
func (s System) Unsatisfied(svc Service) string {
	has := func(one string) bool {
		if !path.IsAbs(one) {
			return !s.Lacks(svc, one, true)
		}
		found, _ := filepath.Glob(one)
		return len(found) > 0
	}
	for _, entry := range svc.Requires {
		if alternatives := strings.Split(entry, "|"); !slices.ContainsFunc(alternatives, has) {
			return alternatives[0]
		}
	}
	return ""
}

// NotInstalled names what would have to be installed on this host for a service's Program to run, or returns "".
// A program in the project's repository is built rather than installed, and one that is there but cannot run is
// broken. An image is no stand-in for either, since it may hold other code than the user means to test.
func (s System) NotInstalled(svc Service) string {
	places := []string{filepath.Clean(svc.Program)}
	if filepath.Base(svc.Program) == svc.Program {
		// A program of the project may have been written without its "./".
		places = []string{filepath.Join(s.Dir, svc.Program)}
		if info, err := os.Stat(places[0]); err == nil && info.IsDir() {
			places = nil
		}
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			places = append(places, filepath.Join(dir, svc.Program))
		}
	} else if !filepath.IsAbs(svc.Program) || s.holds(places[0]) {
		return ""
	}
	if !slices.ContainsFunc(places, exists) {
		return svc.Program
	}
	return s.Unsatisfied(svc)
}

// holds reports whether an absolute path, which need not exist, is in the project's repository.
func (s System) holds(file string) bool {
	top, err := filepath.EvalSymlinks(RepositoryOf(s.Dir))
	for ; err == nil && file != filepath.Dir(file); file = filepath.Dir(file) {
		if place, err := filepath.EvalSymlinks(file); err == nil && Within(place, top) {
			return true
		}
	}
	return false
}

// exists is also true of a link that leads nowhere. A folder that the user may not search holds nothing for them.
func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}
