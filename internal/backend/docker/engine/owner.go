package engine

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/thesis/thesis/internal/child/procfs"
	"github.com/thesis/thesis/pkg/schema"
)

// owner names a process well enough for another to prove that it has ended.
type owner struct {
	// user stands for one account on one host, without naming either.
	user string
	// boot and namespace say where pid and started mean something.
	boot, namespace string
	pid             int
	started         string
}

func me() owner {
	host, _ := os.Hostname()
	machine, _ := os.ReadFile("/etc/machine-id")
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return owner{
		user: schema.Sum(fmt.Append(nil, host, machine, os.Getuid())).Short(),
		boot: strings.TrimSpace(string(boot)), namespace: namespace,
		pid: os.Getpid(), started: procfs.Started(os.Getpid()),
	}
}

func (o owner) String() string {
	return strings.Join([]string{o.user, o.boot, o.namespace, strconv.Itoa(o.pid), o.started}, " ")
}

// outlived reports whether label names a process of the same user that has
// certainly ended. What cannot be seen from here counts as alive.
func (o owner) outlived(label string) bool {
	var other owner
	if _, err := fmt.Sscan(label, &other.user, &other.boot, &other.namespace, &other.pid, &other.started); err != nil {
		return false
	}
	if other.user != o.user || o.boot == "" {
		return false
	}
	return other.boot != o.boot || other.namespace == o.namespace && procfs.Started(other.pid) != other.started
}
