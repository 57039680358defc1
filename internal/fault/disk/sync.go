package disk

import (
	"os"
	"syscall"
)

// Syncing is a call of sync or syncfs, which Linux does not pass to a FUSE file system.
type Syncing struct {
	// User is zero for a caller that is none.
	User User
	// Volumes are the folders of the disk that the caller has mounted, and to which others may have written.
	Volumes []string
	// Thread waits for it, unless that is 0.
	Thread int
}

// Sync makes durable all that a user has written, and all in its volumes, also through mappings.
func (d *Disk) Sync(s Syncing) error {
	var mappable []string
	if err := d.server.Call("Mappable", s, &mappable); err != nil {
		return err
	}
	if len(mappable) > 0 {
		d.writeBack(mappable)
	}
	return d.server.Call("Sync", s, nil)
}

// writeBack opens files, which makes the kernel write their mapped pages back, and wait for that. The server cannot
// ask for this itself: if it were killed while it waited for its own answer, it could never end.
func (d *Disk) writeBack(paths []string) {
	root, err := os.OpenRoot(d.Dir)
	if err != nil {
		return
	}
	defer root.Close()
	for _, path := range paths {
		if f, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0); err == nil {
			_ = f.Close()
		}
	}
}
