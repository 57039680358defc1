package client

import (
	"maps"
	"slices"
)

// Names lists the types of client, sorted.
func Names() []string { return slices.Sorted(maps.Keys(types)) }
