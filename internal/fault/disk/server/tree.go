package server

import (
	"maps"
	"slices"
	"syscall"
	"time"
)

// inode is a file of any type. Its attributes are durable at once.
type inode struct {
	id, generation              uint64
	mode, uid, gid, rdev, links uint32
	atime, mtime, ctime         time.Time
	xattrs                      map[string][]byte
	// home is the name that it was given last, and firstName the first outside an overlay's work folder.
	home, firstName slot
	entries         map[string]*inode
	// nodes is nil unless each name has its own.
	nodes  map[slot]uint64
	target string
	content
	// writer changed the content last. written and synced order the files' last write and sync.
	writer          *user
	written, synced uint64
	// modified is when it was last written, which a user cannot set as it can mtime.
	modified    time.Time
	corruptions []*corruption
	// emptied says that it was cut to nothing, and has not been closed since.
	emptied bool
}

// slot is a name in a folder.
type slot struct {
	dir  *inode
	name string
}

func (s slot) get() *inode { return s.dir.entries[s.name] }

func (s slot) set(n *inode) {
	if old := s.get(); old != nil {
		old.links--
	}
	delete(s.dir.entries, s.name)
	if n != nil {
		s.dir.entries[s.name] = n
		n.links++
		if n.home = s; n.firstName.dir == nil && !s.dir.isBareFolder() {
			n.firstName = s
		}
	}
	s.dir.touch()
}

// path lists the names from the top folder down to this one.
func (s slot) path() (names []string) {
	for ; s.dir != nil; s = s.dir.home {
		names = append(names, s.name)
	}
	slices.Reverse(names)
	return names
}

// way lists a file and the folders above it.
func (n *inode) way() (files []*inode) {
	for ; n != nil; n = n.home.dir {
		files = append(files, n)
	}
	return files
}

func (n *inode) isWithin(folders []*inode) bool {
	for n != nil && !slices.Contains(folders, n) {
		n = n.home.dir
	}
	return n != nil
}

func (n *inode) isDir() bool { return n != nil && n.entries != nil }

// isBareFolder reports a folder with no permissions, as an overlay makes for its own work.
func (n *inode) isBareFolder() bool { return n != nil && n.mode == syscall.S_IFDIR }

func (n *inode) touch() { n.mtime = time.Now(); n.ctime = n.mtime }

// walk visits n and all below it, in the order of their names.
func (n *inode) walk(visit func(*inode)) {
	visit(n)
	n.walkNames(func(at slot) { visit(at.get()) })
}

func (n *inode) walkNames(visit func(slot)) {
	for _, name := range slices.Sorted(maps.Keys(n.entries)) {
		visit(slot{n, name})
		n.entries[name].walkNames(visit)
	}
}

func (s *store) newInode(mode, uid, gid uint32) *inode {
	s.inodes++
	n := &inode{id: s.inodes, mode: mode, uid: uid, gid: gid, atime: time.Now()}
	n.touch()
	if mode&syscall.S_IFMT == syscall.S_IFDIR {
		n.entries = map[string]*inode{}
	}
	return n
}

func (s *store) unlink(u *user, at slot) syscall.Errno {
	switch n := at.get(); {
	case n == nil:
		return syscall.ENOENT
	case len(n.entries) > 0:
		return syscall.ENOTEMPTY
	default:
		delete(n.nodes, at)
		s.change(u, edit{at, n, nil})
		return 0
	}
}

// rename moves what is at from, and leaves left there, which may be nil. The
// kernel has checked the types, and that no folder moves into itself.
func (s *store) rename(u *user, from, to slot, left *inode) syscall.Errno {
	moved, replaced := from.get(), to.get()
	switch {
	case moved == nil:
		return syscall.ENOENT
	case replaced != nil && replaced != left && len(replaced.entries) > 0:
		return syscall.ENOTEMPTY
	}
	giveMoved, giveReplaced := takeNode(from), takeNode(to)
	if giveMoved(to); left == replaced {
		giveReplaced(from)
	}
	// To rename a file onto another of its names does nothing.
	if moved != replaced {
		if replaced != nil {
			moved.flushReplacement(u)
		}
		s.change(u, edit{from, moved, left}, edit{to, replaced, moved})
	}
	return 0
}
