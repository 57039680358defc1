package system

import "github.com/distribution/reference"

// FullName spells an image's name in the one way that all its spellings share.
func FullName(name string) string {
	if ref, err := reference.ParseDockerRef(name); err == nil {
		return ref.String()
	}
	return name
}

// Root is an unpacked image.
type Root struct {
	// Layers are folders of the host, the top one first, which an overlay takes as its lower ones.
	Layers []string
}

// FromImage reports whether the service has a Root, and so sees nothing of the host's programs.
func (s Service) FromImage() bool { return len(s.Root.Layers) > 0 }
