package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/netns"
)

// prepare makes new namespaces ready for use.
func (l launch) prepare() error {
	if l.ReadOnly {
		if err := protectRoot(l.Root); err != nil {
			return fmt.Errorf("making the root folder read-only: %w", err)
		}
	}
	proc := filepath.Join(l.Root, "proc")
	if err := netns.MountProc(proc); err != nil {
		return err
	}
	// The kernel lets the host's root write these, whatever its capabilities.
	for _, name := range []string{"sys", "sysrq-trigger", "irq", "bus", "fs"} {
		path := filepath.Join(proc, name)
		if err := bindMount(path, path, true); err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("protecting /proc/%s: %w", name, err)
		}
	}
	if l.FromImage {
		if err := maskProc(proc); err != nil {
			return err
		}
		// A kernel may have no message queues.
		_ = unix.Mount("mqueue", filepath.Join(l.Root, "dev/mqueue"), "mqueue", inert, "")
	}
	if err := unix.Sethostname([]byte(l.Hostname)); err != nil {
		return fmt.Errorf("setting the host name: %w", err)
	}
	if l.Capabilities&^programCapabilities != 0 {
		if err := forgetHost(l.Root); err != nil {
			return fmt.Errorf("leaving the host's files: %w", err)
		}
	}
	return nil
}

// maskProc covers what Docker does: that which tells of the host's kernel and hardware.
func maskProc(proc string) error {
	for _, name := range []string{
		"acpi", "asound", "kcore", "keys", "latency_stats", "sched_debug", "scsi", "timer_list", "timer_stats",
	} {
		path := filepath.Join(proc, name)
		info, err := os.Stat(path)
		switch {
		case err != nil:
			continue
		case info.IsDir():
			err = unix.Mount("tmpfs", path, "tmpfs", inert|unix.MS_RDONLY, "")
		default:
			err = bindMount(os.DevNull, path, true)
		}
		if err != nil {
			return fmt.Errorf("covering /proc/%s: %w", name, err)
		}
	}
	return nil
}

// forgetHost leaves nothing in the mount namespace but root, at its own path, since SYS_CHROOT can undo a chroot.
// The chroot stays, for the kernel then refuses a new user namespace, as Docker does.
func forgetHost(root string) error {
	tree, err := unix.OpenTree(unix.AT_FDCWD, root, unix.AT_RECURSIVE|unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(tree)
	if err := unix.Mount("tmpfs", root, "tmpfs", inert, "mode=755,size=4k"); err != nil {
		return err
	}
	place := filepath.Join(root, root)
	err = errors.Join(os.MkdirAll(place, 0o755),
		unix.MoveMount(tree, "", unix.AT_FDCWD, place, unix.MOVE_MOUNT_F_EMPTY_PATH), unix.Chdir(root))
	if err != nil {
		return err
	}
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return unix.Unmount(".", unix.MNT_DETACH)
}

// joinMounts takes the calling thread into the mount namespace of a running service.
func joinMounts() error {
	defer unix.Close(joinedMounts)
	if err := errors.Join(unix.Unshare(unix.CLONE_FS), unix.Setns(joinedMounts, unix.CLONE_NEWNS)); err != nil {
		return fmt.Errorf("joining the service's mounts: %w", err)
	}
	return nil
}
