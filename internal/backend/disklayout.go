package backend

import (
	"path"
	"strings"

	"github.com/thesis/thesis/internal/system"
)

// PathIn returns the path at which a service sees a file of the hook's disk, if it sees it at all. Every backend keeps
// a volume there as volumes/NAME, and a service's other files as services/NAME/root or services/NAME/upper.
func PathIn(svc system.Service, onDisk string) (seen string, ok bool) {
	own := path.Join("services", svc.Name)
	places := [][2]string{{own + "/root", "/"}, {own + "/upper", "/"}}
	for _, m := range svc.Mounts {
		if m.Kind == system.MountVolume {
			places = append(places, [2]string{path.Join(VolumeOnDisk(m.Source), m.Subpath), m.Target})
		}
	}
	for _, place := range places {
		if rest, within := strings.CutPrefix(onDisk+"/", place[0]+"/"); within {
			return path.Join(place[1], rest), true
		}
	}
	return "", false
}

// VolumeOnDisk returns the folder of the hook's disk that holds a volume.
func VolumeOnDisk(name string) string { return path.Join("volumes", name) }
