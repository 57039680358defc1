// Package idmap says which user and group ids this process can give to files and processes, and starts children
// as the root of those ids.
package idmap

import (
	"errors"
	"os/exec"
)

// Kind is how many ids there are.
type Kind int

// The kinds.
const (
	// Single: the caller's own id, and no other.
	Single Kind = iota
	// Range: the caller's own id as 0, and from 1 on its ranges in /etc/subuid and /etc/subgid.
	Range
	// Root: the caller is root, and uses the ids that it has.
	Root
)

// Map is the ids that a child has.
type Map struct {
	Kind Kind
	// UIDs and GIDs say how many ids, from 0 on, a child has.
	UIDs, GIDs int
	// WhySingle says what this host lacks for a Range, and Cure how to get it.
	WhySingle, Cure string
}

// Host returns the most that this process can have.
func Host() Map { return Map{UIDs: 1, GIDs: 1} }

// Key is a file name. Files that a child owned under one Map have the same owners under any Map with that Key.
func (m Map) Key() string { return "single" }

// Start is child.Start for a command made by child.Self. Its role begins as root with every capability over the
// Map's ids, in a new user namespace unless Kind is Root. cmd.SysProcAttr may ask for further namespaces.
func (m Map) Start(*exec.Cmd) (wait func() error, err error) { return nil, errors.ErrUnsupported }
