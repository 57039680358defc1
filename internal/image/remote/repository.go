package remote

import (
	"context"
	"net/http"
	"net/url"

	"github.com/distribution/reference"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"

	"github.com/thesis/thesis/internal/image/progress"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// hub is Docker Hub in an image's name, and hubServer is where it answers.
	hub       = "docker.io"
	hubServer = "registry-1.docker.io"
)

// repository is one repository of a registry, with the right to pull from it.
type repository struct {
	// name is REGISTRY/PATH.
	name     reference.Named
	base     url.URL
	patience patience
	network  *network
	client   http.Client
	login    Login
	// loginErr is why stored credentials could not be read.
	loginErr error
}

func (c *Client) connect(ctx context.Context, ref reference.Named, meter *progress.Meter) (*repository, error) {
	domain, path := reference.Domain(ref), reference.Path(ref)
	r := &repository{
		name: reference.TrimNamed(ref), patience: c.patience,
		base: url.URL{Scheme: "https", Host: domain, Path: "/v2/" + path},
	}
	if domain == hub {
		r.base.Host = hubServer
	}
	var options []name.Option
	loopback := ""
	if domain != hub && c.isLoopback(ctx, r.base.Hostname()) {
		loopback, options = r.base.Hostname(), []name.Option{name.Insecure}
	}
	registry, err := name.NewRegistry(r.base.Host, options...)
	if err != nil {
		return nil, schema.ConfigInvalid.Reason("%q is not the address of a registry", domain)
	}
	r.network = newNetwork(loadCertificates(certificateFolders(domain), meter.Say), loopback, c.patience.silence)
	c.mu.Lock()
	c.networks = append(c.networks, r.network)
	c.mu.Unlock()

	// A public image needs no credentials, so broken ones do not stop a pull.
	if r.login, r.loginErr = LoginFor(ctx, ref.String()); r.loginErr != nil && ctx.Err() == nil {
		meter.Say(r.loginErr.Error())
	}
	account := authn.Anonymous
	if r.login.Found() {
		account = authn.FromConfig(r.login.Account)
	}
	scopes := []string{registry.Repo(path).Scope(transport.PullScope)}
	for tries := (attempts{repo: r, meter: meter}); ; {
		if r.client.Transport, err = transport.NewWithContext(ctx, registry, account, r.network, scopes); err == nil {
			return r, nil
		}
		if err := tries.again(ctx, err); err != nil && ctx.Err() == nil && !r.network.answered.Load() {
			return nil, UnreachableError{err}
		} else if err != nil {
			return nil, err
		}
	}
}

// UnreachableError is the failure of a registry that gave no answer at all.
type UnreachableError struct{ error }

func (e UnreachableError) Unwrap() error { return e.error }
