package server

import (
	"bytes"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/fault/disk"
)

func (n *inode) attributes() fuse.Attr {
	a := fuse.Attr{
		Ino: n.id, Size: uint64(n.size), Blocks: uint64(max(int64(len(n.pages))*pageSize, n.reserved) / sectorSize),
		Mode: n.mode, Nlink: n.links, Owner: fuse.Owner{Uid: n.uid, Gid: n.gid}, Rdev: n.rdev, Blksize: pageSize,
	}
	a.SetTimes(&n.atime, &n.mtime, &n.ctime)
	return a
}

// cachedFor is how long the kernel may keep the attributes. It drops a file's pages when it sees those change.
func (n *inode) cachedFor() time.Duration {
	if n.nodes != nil {
		return 0
	}
	return forever
}

func (fs *fileSystem) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	fs.Lock()
	defer fs.Unlock()
	n := fs.file(in.NodeId)
	out.Attr = n.attributes()
	out.SetTimeout(n.cachedFor())
	return fuse.OK
}

func (fs *fileSystem) SetAttr(_ <-chan struct{}, in *fuse.SetAttrIn, out *fuse.AttrOut) fuse.Status {
	u := fs.lockFor(&in.InHeader)
	defer fs.Unlock()
	n := fs.file(in.NodeId)
	if size, ok := in.GetSize(); ok {
		if errno := fs.resize(newRequest(&in.InHeader, u, disk.Write, n.home), n, int64(size)); errno != 0 {
			return fuse.Status(errno)
		}
	}
	if mode, ok := in.GetMode(); ok {
		n.mode = n.mode&syscall.S_IFMT | mode
	}
	if uid, ok := in.GetUID(); ok {
		n.uid = uid
	}
	if gid, ok := in.GetGID(); ok {
		n.gid = gid
	}
	if atime, ok := in.GetATime(); ok {
		n.atime = atime
	}
	if mtime, ok := in.GetMTime(); ok {
		n.mtime = mtime
	}
	n.ctime = time.Now()
	out.Attr = n.attributes()
	out.SetTimeout(n.cachedFor())
	return fuse.OK
}

// fit answers a request for a value, which with no room given asks for its length.
func fit(value, room []byte) (uint32, fuse.Status) {
	if copy(room, value) < len(value) {
		return uint32(len(value)), fuse.ERANGE
	}
	return uint32(len(value)), fuse.OK
}

func (fs *fileSystem) GetXAttr(_ <-chan struct{}, in *fuse.InHeader, name string, room []byte) (uint32, fuse.Status) {
	fs.Lock()
	defer fs.Unlock()
	value, ok := fs.file(in.NodeId).xattrs[name]
	if !ok {
		return 0, fuse.ENODATA
	}
	return fit(value, room)
}

func (fs *fileSystem) ListXAttr(_ <-chan struct{}, in *fuse.InHeader, room []byte) (uint32, fuse.Status) {
	fs.Lock()
	defer fs.Unlock()
	var list []byte
	for _, name := range slices.Sorted(maps.Keys(fs.file(in.NodeId).xattrs)) {
		list = append(append(list, name...), 0)
	}
	return fit(list, room)
}

func (fs *fileSystem) SetXAttr(_ <-chan struct{}, in *fuse.SetXAttrIn, name string, value []byte) fuse.Status {
	fs.Lock()
	defer fs.Unlock()
	n := fs.file(in.NodeId)
	switch _, present := n.xattrs[name]; {
	case name == "system.posix_acl_access" || name == "system.posix_acl_default":
		// Programs that are told so fall back on chmod.
		return fuse.ENOTSUP
	case present && in.Flags&unix.XATTR_CREATE != 0:
		return fuse.Status(syscall.EEXIST)
	case !present && in.Flags&unix.XATTR_REPLACE != 0:
		return fuse.ENODATA
	case fs.exhausted():
		return fuse.Status(syscall.ENOSPC)
	case n.xattrs == nil:
		n.xattrs = map[string][]byte{}
	}
	n.xattrs[name] = bytes.Clone(value)
	return fuse.OK
}

func (fs *fileSystem) RemoveXAttr(_ <-chan struct{}, in *fuse.InHeader, name string) fuse.Status {
	fs.Lock()
	defer fs.Unlock()
	n := fs.file(in.NodeId)
	if _, present := n.xattrs[name]; !present {
		return fuse.ENODATA
	}
	delete(n.xattrs, name)
	return fuse.OK
}
