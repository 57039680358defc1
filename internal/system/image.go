package system

import "github.com/distribution/reference"

// FullName spells an image's name in the one way that all its spellings share.
func FullName(name string) string {
	if ref, err := reference.ParseDockerRef(name); err == nil {
		return ref.String()
	}
	return name
}
