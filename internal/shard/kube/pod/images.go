package pod

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/x509roots/fallback/bundle"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/all"
	"github.com/thesis/thesis/internal/image/remote"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// CacheDir is where a pod unpacks images.
	CacheDir = WorkDir + "/cache"
	// MaxPull is how long a pod may take to get its images.
	MaxPull = 30 * time.Minute
	// Ready begins the line of progress that ends that time.
	Ready = "the images are ready"
)

// Wants is what a pod asks for once it has read the project: only it knows its platform, and its image's programs.
type Wants struct {
	Platform string `json:"platform"`
	// Services are those that it will run from their images. If there are any, it waits for Pins.
	Services []string `json:"services"`
}

// WantsOf returns what a machine of some platform wants, for a system whose services have been given their way to run.
func WantsOf(sys system.System, platform string) Wants {
	w := Wants{Platform: platform}
	for _, svc := range sys.Services {
		if svc.Program == "" {
			w.Services = append(w.Services, svc.Name)
		}
	}
	return w
}

// Pins answer Wants. Every pod of a run is sent the same.
type Pins struct {
	// Images are by service. One that is not Pulled is an archive in the project.
	Images map[string]schema.ServiceDigest `json:"images"`
	// System is the client's digest. It is zero if the system has programs that only the pod's image holds.
	System schema.Digest `json:"system,omitzero"`
	// Logins are those for the repositories of Images.
	Logins []remote.Login `json:"logins"`
	// Authorities has, by registry, the certificates that the client trusts for it, as PEM.
	Authorities map[string][]byte `json:"authorities"`
}

// Check refuses a system that is not the one that was pinned.
func (p Pins) Check(found schema.System) error {
	var differing []string
	for _, name := range slices.Sorted(maps.Keys(p.Images)) {
		same := func(s schema.ServiceDigest) bool { return s.Name == name && s.Digest == p.Images[name].Digest }
		if !slices.ContainsFunc(found.Services, same) {
			differing = append(differing, name)
		}
	}
	if len(differing) > 0 {
		return schema.KubernetesOtherSystem.Reason("the image of %s is not the one that the client resolved",
			strings.Join(differing, ", ")).Try("build the pod's image with this version of thesis")
	}
	if p.System != (schema.Digest{}) && p.System != found.Digest {
		return schema.KubernetesOtherSystem.Reason("the system's digest is %s in the pod, and %s on the client",
			found.Digest.Short(), p.System.Short())
	}
	return nil
}

// Pulled has the NAME@DIGEST of each service whose image comes from a registry.
func (p Pins) Pulled() map[string]string {
	pulled := map[string]string{}
	for service, image := range p.Images {
		if image.Pulled != "" {
			pulled[service] = image.Pulled
		}
	}
	return pulled
}

// Pin reads Pins, and passes them to Serve.
func Pin(in io.Reader) error {
	var pins Pins
	if err := json.NewDecoder(in).Decode(&pins); err != nil {
		return fmt.Errorf("reading the pins: %w", err)
	}
	return post(pinsFile, pins)
}

// getImages asks the client for the images that a system needs, puts them in the cache, and checks the system's
// digest. It returns the flags with which the shard finds them there, where they stay until release is called.
func getImages(ctx context.Context, sys system.System, note func(string)) (flags []string, release func(), err error) {
	wants := WantsOf(sys, runtime.GOOS+"/"+runtime.GOARCH)
	if err := post(wantsFile, wants); err != nil || len(wants.Services) == 0 {
		return nil, func() {}, err
	}
	var pins Pins
	if err = await(ctx, func() bool { return exists(pinsFile) }); err == nil {
		err = errors.Join(read(pinsFile, &pins), os.Remove(control(pinsFile)))
	}
	if err != nil {
		return nil, nil, err
	}
	began, pulled := time.Now(), pins.Pulled()
	launcher, err := pins.open(ctx, sys.WithPins(pulled), note)
	if err != nil {
		return nil, nil, err
	}
	if err := pins.Check(launcher.System()); err != nil {
		_ = launcher.Close()
		return nil, nil, blameOutside(err, sys)
	}
	note(fmt.Sprintf("%s after %s; the system is %s",
		Ready, time.Since(began).Round(100*time.Millisecond), launcher.System().Digest.Short()))
	for _, service := range slices.Sorted(maps.Keys(pulled)) {
		flags = append(flags, "--pin="+service+"="+pulled[service])
	}
	return flags, func() { _ = launcher.Close() }, nil
}

// blameOutside names the likeliest cause of another digest: the files that a system takes from the pod's image.
func blameOutside(err error, sys system.System) error {
	var outside []string
	for _, svc := range sys.Services {
		for _, m := range svc.Mounts {
			if rel, _ := filepath.Rel(sys.Dir, m.Source); m.Kind == system.MountHost && !filepath.IsLocal(rel) {
				outside = append(outside, m.Source)
			}
		}
	}
	why := schema.ReasonOf(err, schema.KubernetesOtherSystem)
	if slices.Sort(outside); len(outside) > 0 {
		why.Message += "; these are mounted from outside the project, and were not sent: " +
			strings.Join(slices.Compact(outside), ", ")
	}
	return why
}

// open pulls with the client's logins and authorities, which no later process is told of.
func (p Pins) open(ctx context.Context, sys system.System, note func(string)) (backend.Launcher, error) {
	dir := control("docker")
	if err := p.writeAuthorities(dir); err != nil {
		return nil, err
	}
	defer setenv("DOCKER_CONFIG", dir)()
	late := schema.ImageUnavailable.Reason("the pod did not get its images within %s", MaxPull)
	// The launcher outlives the pull, so its context must not end with the timer's.
	ctx, cancel := context.WithCancelCause(remote.WithLogins(ctx, p.Logins))
	defer time.AfterFunc(MaxPull, func() { cancel(late) }).Stop()
	launcher, err := all.InPods.Open(ctx, sys, note)
	if err == nil {
		return launcher, nil
	} else if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	why := schema.ReasonOf(err, schema.HostError)
	if why.Code == schema.ImageUnavailable {
		why = why.Try("the client could resolve it, so check that pods can reach the registry; " +
			"--pod-spec can give them a dnsPolicy, hostAliases, or HTTPS_PROXY under env")
	}
	return nil, why
}

// writeAuthorities fills a folder as Docker's. It adds the public authorities, which an image may lack.
func (p Pins) writeAuthorities(dir string) error {
	var public []byte
	for root := range bundle.Roots() {
		// A file cannot say that a root is trusted only in part.
		if root.Constraint == nil {
			public = append(public, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	for registry, own := range p.Authorities {
		file := filepath.Join(dir, "certs.d", registry, "ca.crt")
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(file, slices.Concat(public, own), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func setenv(name, value string) (restore func()) {
	was, set := os.LookupEnv(name)
	_ = os.Setenv(name, value) // The name is valid, and the value is a path.
	return func() {
		if _ = os.Unsetenv(name); set {
			_ = os.Setenv(name, was)
		}
	}
}
