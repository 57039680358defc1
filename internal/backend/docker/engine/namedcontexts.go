package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/system/dockerfile"
	"github.com/thesis/thesis/pkg/schema"
)

// pullBases pulls the images that a build takes from registries.
func (j *job) pullBases(ctx context.Context, with Builder) error {
	for _, image := range j.outsideImages() {
		if err := with.pull(ctx, image, j.platform, j.log.say); err != nil {
			return blame(ctx, err, schema.ImageUnavailable)
		}
	}
	return nil
}

// outsideImages lists, once each, the images that the job names and no service builds.
func (j *job) outsideImages() (images []string) {
	for _, source := range dockerfile.Sources(j.text, j.Args) {
		if named, found := j.contextOf(source); !found && !source.Stage {
			images = append(images, source.Name)
		} else if image, ok := strings.CutPrefix(named.Source, system.ImageContext); ok && named.Service == "" {
			images = append(images, image)
		}
	}
	slices.Sort(images)
	return slices.DeleteFunc(slices.Compact(images), func(image string) bool { return image == "scratch" })
}

func (j *job) contextOf(source dockerfile.Source) (system.NamedContext, bool) {
	for _, named := range j.Contexts {
		if system.FullName(named.Name) == system.FullName(source.Name) && (!named.Implied || !source.Stage) {
			return named, true
		}
	}
	return system.NamedContext{}, false
}

// inlineContexts writes images into the Dockerfile in place of the names of the implied contexts, or of all,
// for an engine that knows no named ones. There a context that is no image is first made one.
func (j *job) inlineContexts(ctx context.Context, with Builder, all bool) error {
	if j.text == nil {
		return nil
	}
	images := map[string]string{}
	for _, source := range dockerfile.Sources(j.text, j.Args) {
		named, found := j.contextOf(source)
		if !found || !all && !named.Implied || images[named.Name] != "" {
			continue
		}
		image, isImage := strings.CutPrefix(named.Source, system.ImageContext)
		if !isImage {
			files := system.Build{Context: named.Source, Inline: "FROM scratch\nCOPY . /\n", SSH: j.SSH}
			if _, err := with.build(ctx, files, j.platform, func(string) {}); err != nil {
				return fmt.Errorf("the context %s: %w", named.Name, err)
			}
			image = BuildTag(files, j.platform)
		}
		images[named.Name] = image
	}
	text, err := dockerfile.Redirect(j.text, j.Args, func(source dockerfile.Source) string {
		named, _ := j.contextOf(source)
		return images[named.Name]
	})
	j.text = text
	j.Contexts = slices.DeleteFunc(slices.Clone(j.Contexts),
		func(c system.NamedContext) bool { return all || c.Implied })
	return err
}
