package archive

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
)

// mostListed bounds the names in a message.
const mostListed = 20

func choose(all []candidate, want Want) (candidate, error) {
	named := withName(all, want.Name)
	if len(named) == 0 {
		named = all
		// A layout keeps the manifest that a tag has left.
		tagged := keep(all, func(c candidate) bool { return len(c.names) > 0 })
		if len(tagged) > 0 && !isOneImage(all) && isOneImage(tagged) {
			named = tagged
		}
	}
	if !isOneImage(named) {
		problem := "it holds several images"
		if want.Name != "" {
			problem += ", of which `image` does not name just one"
		}
		return candidate{}, advised{
			fmt.Errorf("%s: %s", problem, list(named, candidate.title)), "set the service's `image` to one of them",
		}
	}
	present := keep(named, func(c candidate) bool { return c.missing == "" })
	if len(present) == 0 {
		lacking := named[max(0, pick(named, want.Platform))]
		return candidate{}, fmt.Errorf("it lacks %q, which the image needs", lacking.missing)
	} else if i := pick(present, want.Platform); i >= 0 {
		return present[i], nil
	} else if want.Platform == "" && len(named) == 1 {
		return present[0], nil
	}
	asked := cmp.Or(want.Platform, platform.Own)
	return candidate{}, advised{
		fmt.Errorf("it has no image for %s, only for %s", asked,
			list(present, func(c candidate) string { return platform.Text(c.platform) })),
		"build or pull the image with --platform " + asked + ", and save it again",
	}
}

func pick(all []candidate, asked string) int {
	var offered []oci.Platform
	for _, c := range all {
		offered = append(offered, c.platform)
	}
	return platform.Pick(offered, asked)
}

func keep(all []candidate, test func(candidate) bool) []candidate {
	return slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return !test(c) })
}

// withName returns the images that have a name. Failing that, it tries the name as Podman completes it, and then
// its tag alone, which is all that many OCI layouts keep.
func withName(all []candidate, name string) []candidate {
	parsed, err := reference.ParseAnyReference(name)
	if err != nil {
		return nil
	}
	if pinned, ok := parsed.(interface{ Digest() digest.Digest }); ok {
		return keep(all, func(c candidate) bool { return slices.Contains(c.digests, pinned.Digest()) })
	}
	full := system.FullName(name)
	for _, matches := range []func(string) bool{
		func(has string) bool { return system.FullName(has) == full },
		func(has string) bool { return system.FullName(has) == system.FullName("localhost/"+name) },
		func(has string) bool { return has == full[strings.LastIndex(full, ":")+1:] },
	} {
		if found := keep(all, func(c candidate) bool { return slices.ContainsFunc(c.names, matches) }); len(found) > 0 {
			return found
		}
	}
	return nil
}

// isOneImage reports whether the candidates differ only as the platforms and the tags of one image do.
func isOneImage(all []candidate) bool {
	// configs has an image's settings by platform, for each list of names. Those that are absent are left out.
	configs := map[string]map[string]string{}
	for _, c := range all {
		names, has := fmt.Sprint(c.names), platform.Normal(platform.Text(c.platform))
		if configs[names] == nil {
			configs[names] = map[string]string{}
		}
		if c.config == nil {
			continue
		} else if other, seen := configs[names][has]; seen && other != string(c.config) {
			return false
		}
		configs[names][has] = string(c.config)
	}
	for _, other := range configs {
		if !maps.Equal(other, configs[fmt.Sprint(all[0].names)]) {
			return false
		}
	}
	return true
}

// title is what `image` can name a candidate by.
func (c candidate) title() string {
	if len(c.digests) == 0 {
		return cmp.Or(strings.Join(c.names, " or "), c.missing)
	}
	return cmp.Or(strings.Join(c.names, " or "), c.digests[0].String())
}

func list(all []candidate, word func(candidate) string) string {
	var words []string
	for _, c := range all {
		words = append(words, text.Clip(word(c), 200))
	}
	if words = slices.Compact(slices.Sorted(slices.Values(words))); len(words) > mostListed {
		words = append(words[:mostListed], fmt.Sprintf("and %d more", len(words)-mostListed))
	}
	return strings.Join(words, ", ")
}
