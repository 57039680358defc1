package cache

import (
	"archive/tar"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/image"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
)

// An entry named whiteout+NAME deletes NAME of the lower layers, and one named opaque all that they have in its folder.
const (
	whiteout = ".wh."
	opaque   = ".wh..wh..opq"
)

// tree is an image's files after some of its layers. A layer never changes a node of a lower one, but copies it, so
// an earlier root stays what it was.
type tree struct {
	root *node
	// layer is the number of the last layer that was applied, from 0.
	layer  int
	budget *budget
}

// node is a name in a folder.
type node struct {
	*inode
	// layer is the last one that touched it, and so has it in its folder.
	layer    int
	children map[string]*node
}

// inode is what the hard links to a file share.
type inode struct {
	entry
	// number is that of the entry that made it, in its layer.
	number int
	// copyOf is set if its content is that of a file in a lower layer.
	copyOf *lowerFile
}

type lowerFile struct {
	Layer int
	Path  string
}

func newTree(b *budget) *tree {
	return &tree{root: newFolder(Attributes{Mode: 0o755}, -1), layer: -1, budget: b}
}

func newFolder(a Attributes, layer int) *node {
	return &node{&inode{entry: entry{Type: tar.TypeDir, Attributes: a}}, layer, map[string]*node{}}
}

func (n *node) isFolder() bool { return n != nil && n.Type == tar.TypeDir }

// apply adds the next layer.
func (t *tree) apply(entries []entry) error {
	t.layer++
	t.root = t.own(t.root)
	copies := map[*inode]*inode{}
	for number, e := range entries {
		if err := t.add(&inode{entry: e, number: number}, copies); err != nil {
			return inEntry(e, err)
		}
	}
	if len(copies) > 0 {
		t.root = t.relink(t.root, copies)
	}
	return nil
}

// own returns a node that the current layer may change.
func (t *tree) own(n *node) *node {
	if n.layer == t.layer {
		return n
	}
	return &node{n.inode, t.layer, maps.Clone(n.children)}
}

func (t *tree) add(file *inode, copies map[*inode]*inode) error {
	names, err := split(file.Name)
	if err != nil {
		return err
	}
	if len(names) == 0 {
		if file.Type != tar.TypeDir {
			return damaged("it would replace the image's root folder")
		}
		return nil
	}
	name := names[len(names)-1]
	hidden, isWhiteout := strings.CutPrefix(name, whiteout)
	if isWhiteout && (hidden == "" || hidden == "." || hidden == "..") {
		return damaged("it is a whiteout that leads outside its folder")
	}
	parents, found, err := t.resolve(names[:len(names)-1])
	switch {
	case err != nil:
		return err
	case found == nil && path.IsAbs(file.Name):
		return damaged("its absolute path leads outside the image, which has no such folder")
	case len(path.Join(parents...))+1+len(name) > longestPath:
		return damaged("its path is longer than %d bytes", longestPath)
	case isWhiteout && found != nil && !found.isFolder():
		return nil // What replaced the folder has deleted all that was in it.
	}
	if file.Type == tar.TypeLink && !isWhiteout {
		if file, err = t.linked(file, copies); err != nil {
			return err
		}
	}
	folder, err := t.makeFolders(parents, file.Attributes)
	if err != nil {
		return err
	}
	switch old := folder.children[name]; {
	case name == opaque:
		t.dropLower(folder, slices.Collect(maps.Keys(folder.children))...)
	case isWhiteout:
		t.dropLower(folder, hidden)
	case file.Type == tar.TypeDir && old.isFolder():
		folder.children[name] = &node{file, t.layer, t.own(old).children}
	case file.Type == tar.TypeDir:
		folder.children[name] = &node{file, t.layer, map[string]*node{}}
	case file.Type == tar.TypeSymlink && (file.Link == "" || len(file.Link) > longestPath):
		return damaged("its link's target is empty, or longer than %d bytes", longestPath)
	default:
		folder.children[name] = &node{inode: file, layer: t.layer}
	}
	return nil
}

// split returns the names in an entry's path, which is taken from the image's root.
func split(name string) ([]string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	if clean == "." {
		return nil, nil
	}
	names := strings.Split(clean, "/")
	if names[0] == ".." {
		return nil, damaged("its path leads outside the image")
	}
	if slices.ContainsFunc(names, func(name string) bool { return len(name) > longestName }) {
		return nil, damaged("a name in its path is longer than %d bytes", longestName)
	}
	return names, nil
}

// resolve follows the links in a path, with the image as the root. It returns a path with no link in it, and what is
// there, or nil. The path's own end may be missing, but a link must lead to something in the image.
func (t *tree) resolve(names []string) (resolved []string, _ *node, err error) {
	w := walk{nodes: []*node{t.root}}
	for i, name := range names {
		if w.at().children[name] == nil {
			return append(w.names, names[i:]...), nil, nil
		}
		if err := w.enter(name); err != nil {
			return nil, nil, err
		}
	}
	return w.names, w.at(), nil
}

// walk is a place in a tree. nodes begins with the root, and names with the name of nodes[1].
type walk struct {
	nodes []*node
	names []string
	links int
}

func (w *walk) at() *node { return w.nodes[len(w.nodes)-1] }

// enter goes to a child that exists, or to where it leads.
func (w *walk) enter(name string) error {
	next := w.at().children[name]
	if next.Type != tar.TypeSymlink {
		w.nodes, w.names = append(w.nodes, next), append(w.names, name)
		return nil
	}
	if w.links++; w.links > mostLinks {
		return damaged("its path goes through more than %d links", mostLinks)
	}
	if path.IsAbs(next.Link) {
		w.nodes, w.names = w.nodes[:1], w.names[:0]
	}
	for step := range strings.SplitSeq(next.Link, "/") {
		switch {
		case step == "" || step == ".":
		case step == ".." && len(w.names) > 0:
			w.nodes, w.names = w.nodes[:len(w.nodes)-1], w.names[:len(w.names)-1]
		case w.at().children[step] == nil:
			return damaged("its path goes through the link %q -> %q, which leads outside the image's files",
				name, text.Clip(next.Link, 200))
		default:
			if err := w.enter(step); err != nil {
				return err
			}
		}
	}
	return nil
}

// makeFolders returns the current layer's own folder at a resolved path, and makes those that an entry implies.
func (t *tree) makeFolders(names []string, of Attributes) (*node, error) {
	folder := t.root
	for _, name := range names {
		next := folder.children[name]
		switch {
		case next.isFolder():
			next = t.own(next)
		case next != nil && next.layer == t.layer:
			return nil, damaged("%q in its path is not a folder", name)
		default:
			if err := t.budget.spend(&entry{Name: name}); err != nil {
				return nil, err
			}
			next = newFolder(Attributes{Mode: 0o755, Seconds: of.Seconds}, t.layer)
		}
		folder.children[name] = next
		folder = next
	}
	return folder, nil
}

// dropLower deletes what the lower layers have under some names. What the current layer has put there stays.
func (t *tree) dropLower(folder *node, names ...string) {
	for _, name := range names {
		if n := folder.children[name]; n == nil || n.layer != t.layer {
			delete(folder.children, name)
		} else {
			t.dropLower(n, slices.Collect(maps.Keys(n.children))...)
		}
	}
}

// linked returns the file that a hard link names. One of a lower layer is copied into this one, and noted in copies.
func (t *tree) linked(link *inode, copies map[*inode]*inode) (*inode, error) {
	missing := damaged("it is a hard link to %q, which is outside the image's files", text.Clip(link.Link, 200))
	names, err := split(link.Link)
	if err != nil || len(names) == 0 {
		return nil, missing
	}
	name := names[len(names)-1]
	parents, folder, err := t.resolve(names[:len(names)-1])
	if err != nil || folder == nil || folder.children[name] == nil {
		return nil, missing
	}
	target := folder.children[name]
	if target.isFolder() {
		return nil, damaged("it is a hard link to a folder")
	}
	file := target.inode
	if target.layer != t.layer {
		if copies[file] == nil {
			if err := t.budget.spend(&entry{Size: file.Size}); err != nil {
				return nil, err
			}
			from := &lowerFile{target.layer, path.Join(append(parents, name)...)}
			copies[file] = &inode{file.entry, link.number, from}
		}
		file = copies[file]
	}
	// As in Docker, the last header counts. One with no mode was written to say nothing but the link.
	if link.Mode != 0 {
		kept := file.Xattrs
		if file.Attributes = link.Attributes; link.Xattrs == nil {
			file.Xattrs = kept
		}
	}
	return file, nil
}

// relink gives every other name of a file that was copied to the copy, so that they stay one file.
func (t *tree) relink(n *node, copies map[*inode]*inode) *node {
	if made := copies[n.inode]; made != nil {
		return &node{inode: made, layer: t.layer}
	}
	for name, child := range n.children {
		if next := t.relink(child, copies); next != child {
			n = t.own(n)
			n.children[name] = next
		}
	}
	return n
}

// owners says who owns an image's volumes and its working folder.
func (t *tree) owners(config image.Config) map[string]system.Owner {
	owners := map[string]system.Owner{}
	for _, name := range append(slices.Collect(maps.Keys(config.Volumes)), config.WorkingDir) {
		name = path.Join("/", name)
		if names, err := split(name); err == nil {
			if _, found, _ := t.resolve(names); found != nil {
				owners[name] = system.Owner{UID: found.UID, GID: found.GID}
			}
		}
	}
	return owners
}
