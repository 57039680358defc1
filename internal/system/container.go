package system

// Sandbox is what a service may do and use. A zero field leaves the backend's default.
type Sandbox struct {
	// Ulimits are sorted by name.
	Ulimits []Ulimit
	// Sysctls are by dotted name. Those under "net." belong to the network namespace.
	Sysctls map[string]string
	// ReadOnly makes all but the service's mounts read-only.
	ReadOnly bool
	// Init runs the program under a pid 1 that forwards signals and reaps orphans.
	Init bool
	// ShmSize is the size of /dev/shm in bytes.
	ShmSize int64
	// OpenStdin gives the program an input that never ends, and on which nothing comes.
	OpenStdin bool `json:",omitempty"`

	// These need Privileges, and with some values HostPrivileges.
	CapAdd, CapDrop, SecurityOpt, GroupAdd []string
	// The rest need Limits. Memory and MemorySwap are in bytes, and MemorySwap may be -1.
	Memory, MemorySwap int64
	NanoCPUs           int64
	CPUSet             string
	Pids               int64
	// CPUQuota is the processor time that the service may use in each CPUPeriod. Both are in microseconds.
	CPUQuota, CPUPeriod int64 `json:",omitempty"`
}

// Ulimit is a resource limit, named as in Compose ("nofile"). -1 means no limit.
type Ulimit struct {
	Name       string
	Soft, Hard int64
}
