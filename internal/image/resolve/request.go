package resolve

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/distribution/reference"

	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/image/remote"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// request is one image, with the services that share it.
type request struct {
	// Service is the first of them. It has a Platform if any has, and the policy of the most eager.
	system.Service
	services []string
	// name is the image's name in full. It is empty for an archive, a build, and an engine's id of an image.
	name string
	// stands is how long a pulled tag stands before its registry is asked again, or 0 for ever.
	stands time.Duration
	// fresh: only the registry's present answer will do, or an image that the host alone has.
	fresh bool
}

// gather makes one request for each image, however many services and spellings name it.
func gather(services []system.Service) (requests []*request, err error) {
	for _, svc := range services {
		q, err := newRequest(svc)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(requests, q.sameImage); i >= 0 {
			first := requests[i]
			first.services, first.Platform = append(first.services, svc.Name), cmp.Or(first.Platform, q.Platform)
			first.takePolicy(q)
		} else {
			requests = append(requests, q)
		}
	}
	// A tag that is asked after for one platform must not stay stale for another.
	for _, q := range requests {
		for _, other := range requests {
			if q.name != "" && q.name == other.name {
				q.takePolicy(other)
			}
		}
	}
	return requests, nil
}

func newRequest(svc system.Service) (*request, error) {
	q := &request{Service: svc, services: []string{svc.Name}, stands: svc.PullEvery}
	if svc.Pinned != "" {
		q.Image, q.Pull, q.Archive, q.Build = svc.Pinned, system.PullMissing, "", nil
	}
	if q.Build != nil {
		q.Platform = cmp.Or(q.Platform, q.Build.Platform)
	}
	if q.Archive != "" || q.Build != nil || isID(q.Image) {
		return q, nil
	}
	ref, err := remote.Parse(q.Image)
	if err != nil {
		return nil, schema.ReasonOf(fmt.Errorf("%s: service %s: %w", svc.Origin, svc.Name, err), schema.ConfigInvalid).
			At(svc.Name)
	}
	q.name = ref.String()
	return q, nil
}

func isID(image string) bool {
	ref, err := reference.ParseAnyReference(image)
	_, named := ref.(reference.Named)
	return err == nil && !named
}

// platform is never empty.
func (q *request) platform() string { return platform.Normal(q.Platform) }

func (q *request) sameImage(other *request) bool {
	return q.platform() == other.platform() && q.Archive == other.Archive && reflect.DeepEqual(q.Build, other.Build) &&
		(q.Build != nil || cmp.Or(q.name, q.Image) == cmp.Or(other.name, other.Image))
}

// takePolicy keeps the more eager of two policies.
func (q *request) takePolicy(other *request) {
	if q.Pull == system.PullNever || other.Pull == system.PullAlways {
		q.Pull = other.Pull
	}
	if other.stands > 0 && (q.stands == 0 || other.stands < q.stands) {
		q.stands = other.stands
	}
}

// blame names the service and the image in an error, which may be nil.
func (q *request) blame(err error) error {
	if err == nil {
		return nil
	}
	if q.Archive == "" && q.Build == nil {
		err = fmt.Errorf("image %s: %w", q.Image, err)
	}
	return schema.ReasonOf(fmt.Errorf("%s: %w", q.Name, err), schema.HostError).At(q.Name)
}
