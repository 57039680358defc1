package embedded

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/child/netns"
	"github.com/thesis/thesis/internal/system"
)

const inert = unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC

var (
	devices     = []string{"full", "null", "random", "urandom", "zero"}
	deviceLinks = map[string]string{
		"fd": "/proc/self/fd", "stdin": "/proc/self/fd/0", "stdout": "/proc/self/fd/1", "stderr": "/proc/self/fd/2",
	}
)

// empty shows an empty folder at target. makeKernelFolders makes it.
func empty(own, target string) binding {
	return binding{source: filepath.Join(own, "empty"), target: target, readOnly: true}
}

// makeKernelFolders makes the /sys of a service from an image. It also covers the folders on which the shim mounts,
// since a service cannot put a link in the place of a mount point.
func makeKernelFolders(own string, network *os.File) ([]binding, error) {
	sys := binding{source: filepath.Join(own, "sys"), target: "/sys", readOnly: true}
	all := []binding{empty(own, "/proc"), empty(own, "/dev/mqueue")}
	if err := errors.Join(os.Mkdir(all[0].source, 0o755), os.Mkdir(sys.source, 0o755)); err != nil {
		return nil, err
	}
	// A sysfs shows the network of whoever mounts it. Where parts of the agent's are covered, the kernel refuses one.
	mount := func() error { return unix.Mount("sysfs", sys.source, "sysfs", inert|unix.MS_RDONLY, "") }
	if netns.Do(network, mount) != nil {
		sys.source = "/sys"
	}
	cgroups := binding{source: "/sys/fs/cgroup", target: "/sys/fs/cgroup", readOnly: true}
	for _, b := range []binding{sys, cgroups, empty(own, "/sys/firmware")} {
		if _, err := os.Stat(b.target); err == nil {
			all = append(all, b)
		}
	}
	return all, nil
}

// makeDev makes a new /dev, as Docker has it, for a service from an image.
func makeDev(own string) ([]binding, error) {
	dev := filepath.Join(own, "dev")
	if err := renewMountPoint(dev); err != nil {
		return nil, err
	}
	if err := unix.Mount("tmpfs", dev, "tmpfs", unix.MS_NOSUID, "mode=755,size=64m"); err != nil {
		return nil, err
	}
	pts, terminals := filepath.Join(dev, "pts"), "newinstance,ptmxmode=0666,mode=0620"
	if hasOwners() {
		// Most images call this group tty.
		terminals += ",gid=5"
	}
	err := errors.Join(
		os.Mkdir(pts, 0o755), unix.Mount("devpts", pts, "devpts", unix.MS_NOSUID|unix.MS_NOEXEC, terminals),
		os.Symlink("pts/ptmx", filepath.Join(dev, "ptmx")), linkDevices(dev))
	all := []binding{{source: dev, target: "/dev"}}
	for _, name := range append([]string{"tty"}, devices...) {
		var host unix.Stat_t
		if unix.Stat("/dev/"+name, &host) != nil {
			continue
		}
		// Only the host's root may make a device. A read-only mount of one is usable, and keeps its owner and mode.
		if own := filepath.Join(dev, name); unix.Mknod(own, unix.S_IFCHR, int(host.Rdev)) == nil {
			err = errors.Join(err, os.Chmod(own, 0o666))
		} else {
			all = append(all, hostDevice(name, true))
		}
	}
	return all, err
}

func hostDevice(name string, readOnly bool) binding {
	return binding{source: "/dev/" + name, target: "/dev/" + name, readOnly: readOnly}
}

func linkDevices(dev string) (err error) {
	for name, target := range deviceLinks {
		err = errors.Join(err, os.Symlink(target, filepath.Join(dev, name)))
	}
	return err
}

func sharedMemory(svc system.Service) system.Mount {
	shm := system.Mount{Kind: system.MountTmpfs, Target: "/dev/shm"}
	if svc.ShmSize > 0 {
		shm.Options = fmt.Sprint("size=", svc.ShmSize)
	}
	return shm
}
