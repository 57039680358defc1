package system

import (
	"cmp"
	"path/filepath"
	"slices"
)

// ImageSource is what a verdict calls the place that a service's image came from.
func (s Service) ImageSource() string {
	if s.Archive != "" {
		return filepath.Base(s.Archive)
	}
	return cmp.Or(s.Image, "build")
}

// ArchivesIn lists, by relative path, the archives of some services that lie inside a folder. A world that is given
// the folder has no need of them, and their images have digests of their own.
func ArchivesIn(folder string, services []Service) (places []string) {
	folder, err := filepath.EvalSymlinks(folder)
	if err != nil {
		return nil
	}
	for _, svc := range services {
		path, err := filepath.EvalSymlinks(svc.Archive)
		if rel, _ := filepath.Rel(folder, path); svc.Archive != "" && err == nil && filepath.IsLocal(rel) && rel != "." {
			places = append(places, filepath.ToSlash(rel))
		}
	}
	slices.Sort(places)
	return slices.Compact(places)
}
