package image

import (
	"fmt"

	"github.com/thesis/thesis/internal/system"
)

// Provenance is the line by which a run says which image a service got, and from where. place is for a named image.
func (f Facts) Provenance(svc system.Service, place string) string {
	name := svc.Image
	if svc.Archive != "" {
		name, place = "the image of "+svc.Name, "the archive "+svc.ImageSource()
	} else if svc.Build != nil {
		name, place = "the image of "+svc.Name, "this run's build"
	}
	return fmt.Sprintf("%s has the digest %.12s, from %s", name, f.Digest.String(), place)
}
