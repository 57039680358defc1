package archive

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/containerd/platforms"
	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
)

// mostListed bounds the names in a message.
const mostListed = 20

func choose(all []candidate, want Want) (candidate, error) {
	asked, err := platforms.Parse(want.Platform)
	if err != nil {
		return candidate{}, advised{fmt.Errorf("%q is not a platform", want.Platform), "write it as linux/amd64"}
	}
	named := withName(all, want.Name)
	if len(named) == 0 {
		named = all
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
	exact := func(c candidate) bool { return platforms.OnlyStrict(asked).Match(c.platform) }
	fitting := keep(named, func(c candidate) bool {
		// Many images leave their variant out, so variants count only where both have one.
		bare := oci.Platform{OS: c.platform.OS, Architecture: c.platform.Architecture}
		return exact(c) || (c.platform.Variant == "" || strings.Count(want.Platform, "/") < 2) &&
			platforms.OnlyStrict(oci.Platform{OS: asked.OS, Architecture: asked.Architecture}).Match(bare)
	})
	whole := func(c candidate) bool { return c.missing == "" }
	if found := keep(slices.Concat(keep(fitting, exact), fitting), whole); len(found) > 0 {
		return found[0], nil
	}
	present := keep(named, whole)
	if len(present) == 0 {
		return candidate{}, fmt.Errorf("it lacks %q, which the image needs", slices.Concat(fitting, named)[0].missing)
	}
	return candidate{}, advised{
		fmt.Errorf("it has no image for %s, only for %s", want.Platform,
			list(present, func(c candidate) string { return platforms.Format(c.platform) })),
		"build or pull the image with --platform " + want.Platform + ", and save it again",
	}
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
	present := keep(all, func(c candidate) bool { return c.config != nil })
	byPlatform, byNames := map[string][]byte{}, map[string]map[string]bool{}
	for _, c := range present {
		platform, names := platforms.Format(platforms.Normalize(c.platform)), fmt.Sprint(c.names)
		if other, seen := byPlatform[platform]; seen && !bytes.Equal(other, c.config) {
			return false
		} else if byNames[names] == nil {
			byNames[names] = map[string]bool{}
		}
		byPlatform[platform], byNames[names][platform] = c.config, true
	}
	for _, has := range byNames {
		if len(has) < len(byPlatform) {
			return false
		}
	}
	// An image whose files are absent is still another image.
	return len(present) == 0 || !slices.ContainsFunc(all,
		func(c candidate) bool { return byNames[fmt.Sprint(c.names)] == nil })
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
