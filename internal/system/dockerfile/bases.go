package dockerfile

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/containerd/platforms"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// Job says what a Dockerfile is built for.
type Job struct {
	Args map[string]string
	// Target is the stage that becomes the image, or is empty for the last.
	Target string
	// Platform is the image's, and Builder that of the machine which builds it.
	Platform, Builder oci.Platform
	// Replaced reports whether a named context takes the place of a source.
	Replaced func(Source) bool
}

// Bases lists the images and named contexts whose files the image gets, as files for its platform. A stage that
// names another platform, as one that cross-compiles does, adds none, unless the image is that stage or extends it.
func Bases(file []byte, job Job) (bases []Source) {
	var stages [][]Source
	for _, s := range sources(file, job.Args, job.predefined()) {
		if !s.flag {
			stages = append(stages, nil)
		}
		if last := len(stages) - 1; last >= 0 {
			stages[last] = append(stages[last], s)
		}
	}
	find := func(name string) int {
		if number, err := strconv.Atoi(name); err == nil {
			return number
		}
		return slices.IndexFunc(stages, func(stage []Source) bool { return strings.EqualFold(stage[0].as, name) })
	}
	seen := map[int]bool{}
	var visit func(at int, extended bool)
	visit = func(at int, extended bool) {
		if at < 0 || at >= len(stages) || seen[at] {
			return
		}
		named, err := platforms.Parse(stages[at][0].platform)
		if !extended && err == nil && named.Architecture != job.Platform.Architecture {
			return
		}
		seen[at] = true
		for _, s := range stages[at] {
			if s.Stage && !job.Replaced(s) {
				visit(find(s.Name), extended && !s.flag)
			} else if s.Name != "scratch" {
				bases = append(bases, s)
			}
		}
	}
	visit(find(cmp.Or(job.Target, strconv.Itoa(len(stages)-1))), true)
	return bases
}

// predefined returns the arguments that FROM sees though no ARG declares them.
func (j Job) predefined() map[string]string {
	values := map[string]string{}
	for prefix, p := range map[string]oci.Platform{"TARGET": j.Platform, "BUILD": j.Builder} {
		maps.Copy(values, map[string]string{
			prefix + "PLATFORM": platforms.Format(p), prefix + "OS": p.OS,
			prefix + "ARCH": p.Architecture, prefix + "VARIANT": p.Variant,
		})
	}
	return values
}
