// Package idmap says which user and group ids this process can give to files and processes, and starts children
// as the root of those ids.
package idmap

import (
	"fmt"
	"os"

	"github.com/thesis/thesis/pkg/schema"
)

// Kind is how many ids there are.
type Kind int

// The kinds.
const (
	// Single: the caller's own id, and no other.
	Single Kind = iota
	// Range: the caller's own id as 0, and from 1 on its ranges in /etc/subuid and /etc/subgid. A root that is
	// confined, as in a container, has the ids of its own user namespace as a Range.
	Range
	// Root: the caller is the host's root, needs no user namespace, and has every id.
	Root
)

func (k Kind) String() string { return [...]string{Single: "single", Range: "range", Root: "root"}[k] }

// Map is the ids that a child has. The zero Map starts children as Single does.
type Map struct {
	Kind Kind
	// UIDs and GIDs say how many ids, from 0 on, a child has.
	UIDs, GIDs int
	// WhySingle says what this host lacks for a Range, and Cure how to get it.
	WhySingle, Cure string

	// uids and gids are the caller's ids that a child has, from its 0 on.
	uids, gids []Span
	// helpers are the paths of newuidmap and newgidmap, if the caller cannot write the maps itself.
	helpers [2]string
}

// Span is Count ids, from First on.
type Span struct{ First, Count int }

func (s Span) end() int { return s.First + s.Count }

func count(spans []Span) (ids int) {
	for _, s := range spans {
		ids += s.Count
	}
	return ids
}

const (
	// enough ids reach to nobody, 65534, which nearly every image has.
	enough = 65535
	// most ids are all that are used, since many programs take a greater one for negative.
	most = 1<<31 - 1
)

func single(why, cure string) Map { return Map{UIDs: 1, GIDs: 1, WhySingle: why, Cure: cure} }

func ranged(uids, gids []Span) Map {
	return Map{Kind: Range, UIDs: count(uids), GIDs: count(gids), uids: uids, gids: gids}
}

// Key is a file name. Files that a child owned under one Map have the same owners under any Map with that Key.
func (m Map) Key() string {
	if m.Kind == Root {
		return m.Kind.String()
	}
	// The caller's ids may themselves be those of a user namespace.
	uids, _ := os.ReadFile(uidMap)
	gids, _ := os.ReadFile(gidMap)
	sum := schema.Sum(fmt.Append(nil, os.Geteuid(), os.Getegid(), m.uids, m.gids, uids, gids))
	return m.Kind.String() + "-" + sum.Short()
}

const uidMap, gidMap = "/proc/self/uid_map", "/proc/self/gid_map"
