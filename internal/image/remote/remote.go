// Package remote reads images from registries.
package remote

import (
	"context"
	"io"
	"net/http"
	"sync"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"

	"github.com/thesis/thesis/internal/image/progress"
	"github.com/thesis/thesis/pkg/schema"
)

// Client reads images for one run: it asks only once what a name stands for. It is safe for concurrent use.
type Client struct {
	patience patience
	// isLoopback reports whether a host, with no port, is this machine.
	isLoopback func(ctx context.Context, host string) bool

	mu       sync.Mutex
	names    map[string]func() (answer, error)
	networks []*network
}

// NewClient touches no file and no network.
func NewClient() *Client {
	return &Client{patience: usualPatience, isLoopback: isLoopback, names: map[string]func() (answer, error){}}
}

// Close ends its connections.
func (c *Client) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.networks {
		n.close()
	}
}

// Parse gives all spellings of a name one form, with a registry, and with either a tag or a digest.
func Parse(name string) (reference.Named, error) {
	ref, err := reference.ParseDockerRef(name)
	if err != nil {
		return nil, schema.ConfigInvalid.Reason("%q is not the name of an image: %v", name, err).
			Try("write it as [REGISTRY/]NAME[:TAG][@sha256:DIGEST], with NAME in lower case")
	}
	if pinned, ok := ref.(reference.Digested); ok && pinned.Digest().Algorithm() != digest.SHA256 {
		return nil, schema.ConfigInvalid.Reason("%q has a digest that is not sha256", name).Try("use its sha256 digest")
	}
	return ref, nil
}

// Find reads the manifest and the settings of a name's image for a platform, which is empty for this machine's.
// It reads no layer, and returns a name's only image whatever its platform. ctx also governs the reading of layers.
func (c *Client) Find(ctx context.Context, name, platform string, meter *progress.Meter) (*Image, error) {
	ref, err := Parse(name)
	if err != nil {
		return nil, err
	}
	found, err := c.lookUp(ctx, ref, meter)
	if err != nil {
		return nil, err
	}
	manifest, err := found.repo.choose(ctx, found.top, platform, meter)
	if err != nil {
		return nil, err
	}
	return found.repo.image(ctx, found.top.digest, manifest, meter)
}

// FindSettings returns an error unless the repository of a name holds the settings of the image with this id, and so
// was given that image, under whatever manifest.
func (c *Client) FindSettings(ctx context.Context, name, id string, meter *progress.Meter) error {
	ref, err := Parse(name)
	if err != nil {
		return err
	}
	found, err := c.lookUp(ctx, ref, meter)
	if err != nil {
		return err
	}
	blob, err := retried(ctx, found.repo, meter, func() (io.Closer, error) {
		reply, err := found.repo.get(ctx, "blobs/"+id, http.Header{})
		if err != nil {
			return nil, err
		}
		return reply.Body, nil
	})
	if err != nil {
		return err
	}
	return blob.Close()
}

// answer is what a name stands for.
type answer struct {
	repo *repository
	top  document
}

func (c *Client) lookUp(ctx context.Context, ref reference.Named, meter *progress.Meter) (answer, error) {
	c.mu.Lock()
	once, asked := c.names[ref.String()]
	if !asked {
		once = sync.OnceValues(func() (found answer, err error) {
			if found.repo, err = c.connect(ctx, ref, meter); err == nil {
				found.top, err = found.repo.top(ctx, ref, meter)
			}
			return found, err
		})
		c.names[ref.String()] = once
	}
	c.mu.Unlock()
	return once()
}
