package cache

import (
	"archive/tar"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/child/idmap"
)

// plan says how to write a layer as an overlay's lower folder. It needs none of the overlay's attributes, whose
// names depend on who mounts it: an opaque folder is written as a whiteout for each thing that it hides.
type plan struct {
	// Dir is where rootName is to be made, and Files the folder of the entries' content.
	Dir, Files string
	// Lower are the root folders of the layers below, the lowest first.
	Lower []string
	IDs   idmap.Map
	Root  step
	// ChangeTimes makes those count in the fingerprint of what was written.
	ChangeTimes bool
}

// step makes one name in a folder.
type step struct {
	Name string
	// Type is as in entry, but that tar.TypeChar is a whiteout, and tar.TypeLink a hard link to the same path in Layer.
	Type     byte
	Layer    int
	Children []step
	// Number names the file in plan.Files. The first step to use it finishes it there, and the last moves it away.
	Number      int
	First, Last bool
	Link        string
	Size        int64
	CopyOf      *lowerFile
	Attributes
}

// planner turns the difference between two trees into steps.
type planner struct {
	layer int
	// flat asks for the whole tree, with hard links to the lower layers' files, for a disk that takes no whiteouts.
	flat bool
	// deletes is set once a whiteout was planned.
	deletes bool
	last    map[*inode]*step
}

// changes returns the steps for the last layer of a tree whose root was old before it, and whether they are flat.
func (t *tree) changes(old *node, whiteouts bool) (root step, flat bool) {
	p := planner{layer: t.layer, last: map[*inode]*step{}}
	root = step{Name: rootName, Type: tar.TypeDir, Attributes: t.root.Attributes, Children: p.folder(old, t.root)}
	if p.deletes && !whiteouts {
		p = planner{layer: t.layer, last: map[*inode]*step{}, flat: true}
		root.Children = p.folder(nil, t.root)
	}
	return root, p.flat
}

// shown returns a child that a service will see, or nil. Devices and the bookkeeping of AUFS are left out.
func (n *node) shown(name string) *node {
	if n == nil || strings.HasPrefix(name, whiteout) {
		return nil
	}
	if child := n.children[name]; child != nil && child.Type != tar.TypeChar {
		return child
	}
	return nil
}

func (p *planner) folder(old, now *node) []step {
	var gone, made []string
	if old != nil {
		for name := range old.children {
			if old.shown(name) != nil && now.shown(name) == nil {
				gone, p.deletes = append(gone, name), true
			}
		}
	}
	for name := range now.children {
		if n := now.shown(name); n != nil && (p.flat || n.layer == p.layer) {
			made = append(made, name)
		}
	}
	slices.Sort(made)
	steps := make([]step, len(made), len(made)+len(gone))
	for i, name := range made {
		n, s := now.children[name], &steps[i]
		*s = step{Name: name, Type: n.Type, Attributes: n.Attributes}
		switch {
		case n.isFolder():
			s.Children = p.folder(old.shown(name), n)
		case n.layer != p.layer:
			*s = step{Name: name, Type: tar.TypeLink, Layer: n.layer}
		default:
			s.Number, s.Link, s.Size, s.CopyOf, s.First, s.Last = n.number, n.Link, n.Size, n.copyOf, true, true
			if before := p.last[n.inode]; before != nil {
				before.Last, s.First = false, false
			}
			p.last[n.inode] = s
		}
	}
	for _, name := range gone {
		steps = append(steps, step{Name: name, Type: tar.TypeChar})
	}
	return steps
}
