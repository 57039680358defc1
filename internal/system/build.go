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
