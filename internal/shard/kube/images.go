package kube

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/backend/embedded"
	"github.com/thesis/thesis/internal/image/local"
	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/image/remote"
	"github.com/thesis/thesis/internal/image/resolve"
	"github.com/thesis/thesis/internal/shard/kube/pod"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// pinner gives every pod of a run the same images. It is safe for concurrent use.
type pinner struct {
	sys    system.System
	upload *pod.Upload
	base   corev1.PodSpec
	note   func(string)

	mu sync.Mutex
	// known has each image that was resolved, so that no tag is asked for twice.
	known map[imageName]schema.ServiceDigest
	// first is what the first pod wanted, and pins and err what it was told.
	first *pod.Wants
	pins  pod.Pins
	err   error
}

type imageName struct{ image, archive, platform string }

func newPinner(sys system.System, upload *pod.Upload, base corev1.PodSpec, note func(string)) *pinner {
	return &pinner{sys: sys, upload: upload, base: base, note: note, known: map[imageName]schema.ServiceDigest{}}
}

// expected is what a pod will want if its image has every program, on the platform that the pods most likely have.
func (p *pinner) expected() pod.Wants {
	return pod.WantsOf(p.sys, "linux/"+cmp.Or(p.base.NodeSelector[corev1.LabelArchStable], runtime.GOARCH))
}

// mayWant reports whether a pod may come to run a service from its image.
func (p *pinner) mayWant(svc system.Service) bool {
	// A client's or a driver's script is sent, but the pod may lack its interpreter.
	mayLack := svc.IsStandIn() || !p.sendsProgram(svc)
	return svc.Program == "" || mayLack && (svc.Archive != "" || svc.Image != "" && svc.Build == nil)
}

func (p *pinner) sendsProgram(svc system.Service) bool {
	return p.upload.Has(backend.ProgramPath(p.sys.Dir, svc.Program))
}

// answer tells a pod what the first was told, and refuses one that wants something else.
func (p *pinner) answer(ctx context.Context, w pod.Wants) (pod.Pins, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.first == nil:
		p.first = &w
		p.pins, p.err = p.pin(ctx, w)
	case w.Platform != p.first.Platform:
		return pod.Pins{}, schema.KubernetesOtherSystem.Reason(
			"its node is %s, and another pod's is %s, so they would run different images",
			w.Platform, p.first.Platform).
			Try("choose one in --pod-spec: nodeSelector: {%s: %s}", corev1.LabelArchStable, path.Base(w.Platform))
	case !slices.Equal(w.Services, p.first.Services):
		return pod.Pins{}, schema.KubernetesOtherSystem.Reason("it would run %s from images, and another pod %s",
			strings.Join(w.Services, ", "), strings.Join(p.first.Services, ", ")).
			Try("name --image by its digest, so that every node has the same")
	}
	return p.pins, p.err
}

// check refuses a shard's system unless it is the one that the pods were told to run.
func (p *pinner) check(found schema.System) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pins.Check(found)
}

// pin resolves what a pod wants. It downloads no layer.
func (p *pinner) pin(ctx context.Context, w pod.Wants) (pins pod.Pins, err error) {
	sys, whole := p.sys, true
	sys.Services = slices.Clone(sys.Services)
	var wanted []system.Service
	for i, svc := range sys.Services {
		if slices.Contains(w.Services, svc.Name) {
			wanted, sys.Services[i].Program = append(wanted, svc), ""
		} else {
			whole = whole && p.sendsProgram(svc)
		}
	}
	if len(wanted) == 0 {
		return pins, nil
	}
	if pins.Images, err = p.resolve(ctx, wanted, w.Platform); err != nil {
		return pins, explainFallback(err, wanted)
	}
	pins.Logins, pins.Authorities = accessTo(ctx, slices.Sorted(maps.Values(pins.Pulled())))
	if !whole {
		return pins, nil
	}
	identity, err := embedded.Identify(sys, pins.Images)
	pins.System = identity.Digest
	return pins, err
}

// accessTo returns what a pod needs to pull some images, and nothing for any other registry.
func accessTo(ctx context.Context, images []string) (logins []remote.Login, authorities map[string][]byte) {
	authorities, seen := map[string][]byte{}, map[string]bool{}
	for _, image := range images {
		repository, _, _ := strings.Cut(image, "@")
		if seen[repository] {
			continue
		}
		seen[repository] = true
		// A helper that is broken leaves the pull anonymous, as it does here.
		if login, _ := remote.LoginFor(ctx, image); login.Found() {
			logins = append(logins, login)
		}
		registry := registryOf(image)
		authorities[registry] = remote.TrustedFor(registry)
	}
	return logins, authorities
}

// explainFallback says why images were needed, if some of the services have programs.
func explainFallback(err error, wanted []system.Service) error {
	var names []string
	for _, svc := range wanted {
		if svc.Program != "" {
			names = append(names, svc.Name)
		}
	}
	if len(names) == 0 {
		return err
	}
	why := schema.ReasonOf(err, schema.ImageUnavailable)
	why.Message = "it lacks the programs of " + strings.Join(names, ", ") + ", so images are needed: " + why.Message
	return why.Try("%s; or add the programs to the pod's image", why.Hint)
}

// resolve returns the image of each service, on a platform for those that name none.
func (p *pinner) resolve(
	ctx context.Context, services []system.Service, ofPod string,
) (map[string]schema.ServiceDigest, error) {
	if err := platform.Choose(services); err != nil {
		return nil, err
	}
	nameOf := func(svc system.Service) imageName {
		return imageName{system.FullName(svc.Image), svc.Archive, cmp.Or(svc.Platform, ofPod)}
	}
	var named []system.Service
	for _, svc := range services {
		if err := p.checkSource(svc); err != nil {
			return nil, err
		}
		switch _, known := p.known[nameOf(svc)]; {
		case known:
		case svc.Archive == "":
			named = append(named, svc)
		default:
			facts, err := local.DescribeArchive(ctx, svc)
			if err != nil {
				return nil, schema.ReasonOf(fmt.Errorf("%s: %s: %w", svc.Origin, svc.Name, err), schema.HostError)
			}
			p.known[nameOf(svc)] = schema.ServiceDigest{Digest: facts.Digest}
		}
	}
	found, err := resolve.Pins(ctx, named, ofPod, p.note)
	if err != nil {
		return nil, err
	}
	for _, svc := range named {
		p.known[nameOf(svc)] = schema.ServiceDigest{Digest: found[svc.Name].Digest, Pulled: found[svc.Name].Pulled}
	}
	images := map[string]schema.ServiceDigest{}
	for _, svc := range services {
		images[svc.Name] = p.known[nameOf(svc)]
	}
	return images, nil
}

// checkSource refuses an image that no pod could get.
func (p *pinner) checkSource(svc system.Service) error {
	const save = "save the image in the project's folder (docker save -o image.tar NAME), " +
		"and add `x-thesis: {image: ./image.tar}`"
	refuse := func(problem string) schema.Reason {
		return schema.ConfigInvalid.Reason("%s: %s %s", svc.Origin, svc.Name, problem).At(svc.Name)
	}
	switch {
	case svc.Archive != "" && !p.upload.Has(svc.Archive):
		return refuse("runs from "+svc.Archive+", which the pods are not sent").
			Try("keep it inside the project's folder, and out of %s", pod.IgnoreFile)
	case svc.Archive != "":
	case svc.Build != nil:
		return refuse("has a build, and a pod has no builder").
			Try("build it here; then push the image and name it in place of `build`, or %s", save)
	case !p.reachesLoopback() && isLoopback(registryOf(svc.Image)):
		return refuse("runs from "+svc.Image+", but a pod's loopback is its own").
			Try("name the registry by an address that pods can reach, or %s; "+
				"if it runs on the node, put `hostNetwork: true` in --pod-spec", save)
	}
	return nil
}

// reachesLoopback reports whether anything but thesis may listen on a pod's loopback.
func (p *pinner) reachesLoopback() bool { return p.base.HostNetwork || len(p.base.InitContainers) > 0 }

// registryOf is empty for what is not the name of an image.
func registryOf(image string) string {
	name, err := remote.Parse(image)
	if err != nil {
		return ""
	}
	return reference.Domain(name)
}

func isLoopback(registry string) bool {
	host := (&url.URL{Host: registry}).Hostname()
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}
