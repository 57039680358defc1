package system

import "path/filepath"

// Build says how to make a service's image. What its JSON leaves out is secret, or belongs to the
// host, or cannot change the image's digest.
type Build struct {
	// Context is an absolute path, or the URL of a Git repository or an archive.
	Context string
	// Dockerfile is an absolute path, a path inside a Context that is a URL, or empty if Inline holds the text.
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

	// NoCacheStages names the stages that are built anew, though NoCache is false.
	NoCacheStages []string       `json:",omitempty"`
	Contexts      []NamedContext `json:",omitempty"`
	Secrets       []BuildSecret  `json:",omitempty"`
	SSH           []SSHAgent     `json:",omitempty"`
	ShmSize       int64          `json:",omitempty"`
	Ulimits       []Ulimit       `json:",omitempty"`

	// Platform is what to build for, unless the service says.
	Platform string            `json:"-"`
	Labels   map[string]string `json:"-"`
	// CacheFrom names images whose layers may be reused.
	CacheFrom []string `json:"-"`
	// Dir is the folder that the paths of its Compose file start from.
	Dir string `json:"-"`
	// Hidden maps each value that the build has from a variable to that variable, which messages show in its place.
	Hidden map[string]string `json:"-"`
}

// Remote reports whether the engine fetches the context.
func (b Build) Remote() bool { return !filepath.IsAbs(b.Context) }

// ImageContext starts the Source of a NamedContext that is an image.
const ImageContext = "docker-image://"

// NamedContext is what a name stands for in a Dockerfile's FROM and --from.
type NamedContext struct {
	Name string
	// Source is an absolute path, a URL, ImageContext and an image's name, or empty until Service has been built.
	Source string `json:",omitempty"`
	// Service is the Compose service whose image this is, and Build how that is made.
	Service string `json:",omitempty"`
	Build   *Build `json:"-"`
	// Implied says that the Dockerfile names the service's image, and no context of that name is declared.
	// Unlike a declared one, it does not replace a stage of the same name.
	Implied bool `json:",omitempty"`
}

// BuildSecret is what `RUN --mount=type=secret` may read: File, or if that is empty, Value.
type BuildSecret struct {
	ID string
	// Name is the secret's in the Compose file.
	Name  string
	File  string `json:"-"`
	Value string `json:"-"`
	// Variable is the one that gave Value.
	Variable string `json:"-"`
}

// SSHAgent is what `RUN --mount=type=ssh` may use. Path is an agent's socket or a private key.
type SSHAgent struct {
	ID   string
	Path string `json:"-"`
}

// PullPolicy says when an image is fetched.
type PullPolicy string

// The policies. A service with a Build is built whatever its policy.
const (
	PullMissing PullPolicy = "missing"
	PullAlways  PullPolicy = "always"
	PullNever   PullPolicy = "never"
)
