package fault

import "github.com/thesis/thesis/pkg/schema"

// FORWARD: delete this file once no one uses it.

// Rig is Facilities.
type Rig = Facilities

// NewRig is NewFacilities.
func NewRig(w schema.World) *Facilities { return NewFacilities(w) }

// Check is Release.
func (all *Facilities) Check() error { return all.Release() }

// NeedsRig is Needs.
func NeedsRig(kind string) bool { return Needs(kind) != nil }
