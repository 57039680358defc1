// Package platform says which platform a service asks for, which image of several has it, and whether this
// machine can run it.
package platform

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/containerd/platforms"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// Own is the platform of the images that this machine runs best.
	Own = "linux/" + runtime.GOARCH
	// Variable gives a platform to the services that name none, as it does under Compose.
	Variable = "DOCKER_DEFAULT_PLATFORM"
)

// Choose completes and checks the platform that each service asks for. It stays empty where none is asked for.
func Choose(services []system.Service) error {
	for i := range services {
		svc := &services[i]
		origin := svc.Origin
		if svc.Platform == "" {
			origin = Variable
		}
		svc.Platform = cmp.Or(svc.Platform, os.Getenv(Variable))
		if err := Check(svc.Platform); err != nil {
			why := schema.ReasonOf(err, schema.ConfigInvalid)
			why.Message = origin + ": " + why.Message
			return why
		}
	}
	return nil
}

// Check refuses a text that is neither empty nor a platform.
func Check(platform string) error {
	if _, err := platforms.Parse(platform); platform != "" && err != nil {
		return schema.ConfigInvalid.Reason("%q is not a platform", platform).
			Try("write it as linux/amd64 or linux/arm/v7")
	}
	return nil
}

// Text writes a platform as a Compose file does. As for Docker, what an image leaves out is this machine's.
func Text(p oci.Platform) string {
	return strings.TrimRight(cmp.Or(p.OS, "linux")+"/"+cmp.Or(p.Architecture, runtime.GOARCH)+"/"+p.Variant, "/")
}

// Normal gives all spellings of a platform one form, and an empty one that of Own.
func Normal(platform string) string {
	parsed, err := platforms.Parse(cmp.Or(platform, Own))
	if err != nil {
		return platform
	}
	if parsed.Architecture == "arm64" && parsed.Variant == "v8" {
		parsed.Variant = ""
	}
	return Text(parsed)
}

// Serves reports whether an image for one platform will do where another is asked for. Either may be empty, for
// Own. Many images leave their variant out, so variants count only where both have one.
func Serves(has, asked string) bool {
	a, failedA := platforms.Parse(cmp.Or(has, Own))
	b, failedB := platforms.Parse(cmp.Or(asked, Own))
	if strings.Count(has, "/") < 2 || strings.Count(asked, "/") < 2 {
		a.Variant, b.Variant = "", ""
	}
	return failedA == nil && failedB == nil && platforms.NewMatcher(a).Match(b)
}

// Pick returns the place of the best of an index's platforms, or -1. Where none is asked for, one of an older
// processor of Own's family will do.
func Pick(offered []oci.Platform, asked string) int {
	wanted, err := platforms.Parse(cmp.Or(asked, Own))
	if err != nil {
		return -1
	}
	exact, family := platforms.NewMatcher(wanted), platforms.Only(wanted)
	for _, fits := range []func(oci.Platform) bool{
		exact.Match,
		func(p oci.Platform) bool { return Serves(Text(p), asked) },
		func(p oci.Platform) bool { return asked == "" && family.Match(p) },
	} {
		if i := slices.IndexFunc(offered, fits); i >= 0 {
			return i
		}
	}
	return -1
}
