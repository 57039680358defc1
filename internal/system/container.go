package system

// Build says how to make a service's image.
type Build struct {
	// Context is an absolute path.
	Context string
	// Dockerfile is an absolute path, or empty if Inline holds the text.
	Dockerfile string
	Inline     string
	Args       map[string]string
	Target     string
	// Network is the build's network mode: "", "default", "host" or "none".
	Network string
	// ExtraHosts holds NAME:ADDRESS entries.
	ExtraHosts []string
	NoCache    bool
	// Pull asks for newer base images.
	Pull bool
}

// PullPolicy says when an image is fetched.
type PullPolicy string

// The policies. A service with a Build is built whatever its policy.
const (
	PullMissing PullPolicy = "missing"
	PullAlways  PullPolicy = "always"
	PullNever   PullPolicy = "never"
)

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

	// These need Privileges.
	CapAdd, CapDrop, SecurityOpt, GroupAdd []string
	// The rest need Limits. Memory and MemorySwap are in bytes, and MemorySwap may be -1.
	Memory, MemorySwap int64
	NanoCPUs           int64
	CPUSet             string
	Pids               int64
}

// Ulimit is a resource limit, named as in Compose ("nofile"). -1 means no limit.
type Ulimit struct {
	Name       string
	Soft, Hard int64
}
