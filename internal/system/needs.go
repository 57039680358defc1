package system

import "github.com/thesis/thesis/pkg/schema"

// Features is a set of things that a backend may provide. What every backend
// must provide has no name here: package backendtest holds each to that.
type Features uint

// The features.
const (
	// Programs: a service that has a Program runs as that, and its image is passed over.
	Programs Features = 1 << iota
	// Images: any other service runs from its image.
	Images
	// Sandboxes: ulimits, the network's sysctls, a read-only root, an init, and the size of /dev/shm.
	Sandboxes
	// IPCSysctls: the sysctls of a service's IPC namespace.
	IPCSysctls
	// Privileges: capabilities that act on a service's own namespaces, no-new-privileges, and further groups.
	Privileges
	// Limits: bounds on a service's memory, processors and processes.
	Limits
	// ClientHosts: places in which to run an exec client, or a command from the project.
	ClientHosts
	// AnyFile: services can be given files of the host that the user may not read.
	AnyFile
	// HostPrivileges: capabilities that act on the whole host, and profiles that confine a service.
	HostPrivileges
)

// Need is something that a system asks of its backend.
type Need struct {
	// AnyOf has the features that would each meet the need. It may have none.
	AnyOf Features
	// The need holds only in the case If, if that is set, and not in the case Unless.
	If, Unless Running `json:"-"`
	// Refusal is the answer of a backend that provides none of them.
	Refusal schema.Reason
}

// Unmet returns the refusal of the first need that these features do not meet, or nil.
func (s System) Unmet(provided Features) error {
	ways := s.WaysOn(provided)
	for _, need := range s.Needs {
		if need.AnyOf&provided == 0 && (need.If == nil || need.If.In(ways)) && !need.Unless.In(ways) {
			return need.Refusal
		}
	}
	return nil
}
