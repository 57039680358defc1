package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/backend"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/corpus"
	"github.com/thesis/thesis/internal/image/cache"
	"github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/image/remote"
	"github.com/thesis/thesis/internal/image/resolve"
	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

var _ = register(func(a *app) *cobra.Command {
	return group("images", "List, pull and prune the images that the embedded backend runs",
		a.imagesList(), a.imagesPull(), a.imagesPrune())
})

// withImageCache returns the cache's folder. It calls use only if there is a cache, and so makes none.
func withImageCache(use func(*cache.Cache) error) (dir string, err error) {
	if dir, err = cache.Dir(); err != nil || !cache.Exists(dir) {
		return dir, err
	}
	c, err := cache.Open(idmap.Host())
	if err != nil {
		return dir, err
	}
	defer c.Close()
	return dir, use(c)
}

func (a *app) imagesList() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the images in your cache, the one that was used last first",
		Example: "  thesis images list",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.listImages() },
	}
}

type imagesListed struct {
	Schema string `json:"schema"`
	// Cache is the cache's folder.
	Cache  string         `json:"cache"`
	Images []cache.Listed `json:"images"`
}

var imagesListDocument = declare[imagesListed]("thesis.images-list/1", "images list")

func (a *app) listImages() error {
	images := []cache.Listed{}
	dir, err := withImageCache(func(c *cache.Cache) (err error) {
		images, err = c.List()
		return err
	})
	if err != nil {
		return err
	}
	return a.show(imagesListDocument(imagesListed{Cache: dir, Images: images}), func(w io.Writer) {
		if len(images) == 0 {
			fmt.Fprintln(w, "no images")
			return
		}
		t := terminal.Table(w)
		fmt.Fprintln(t, "image\tdigest\tid\tplatform\tsize\tlast used")
		for _, image := range images {
			used := utc(image.LastUsed)
			if image.InUse {
				used = "in use"
			}
			for _, name := range imageNames(image) {
				fmt.Fprintf(t, "%s\t%s\t%s\t%s\t%s\t%s\n", name, shortDigest(image.Digest), shortDigest(image.ID),
					text.OneLine(image.Platform), corpus.Size(image.Size), used)
			}
		}
		_ = t.Flush()
	})
}

// imageNames returns at least one name, each fit for a table.
func imageNames(image cache.Listed) (names []string) {
	for _, name := range image.Names {
		names = append(names, text.OneLine(name))
	}
	if len(names) > 0 {
		return names
	} else if len(image.Pulled) > 0 {
		repository, _, _ := strings.Cut(image.Pulled[0], "@")
		return []string{text.OneLine(repository) + " (no tag)"}
	}
	return []string{"(no name)"}
}

// shortDigest returns the start of the digest with which a text ends, or a dash.
func shortDigest(digest string) string {
	return cmp.Or(fmt.Sprintf("%.12s", digest[strings.LastIndexByte(digest, ':')+1:]), "-")
}

type imagesPullFlags struct {
	profile, platform string
	missing           bool
}

func (a *app) imagesPull() *cobra.Command {
	var f imagesPullFlags
	cmd := &cobra.Command{
		Use:   "pull [IMAGE…]",
		Short: "Put the project's images, or the named ones, into your cache",
		Long: `Put the project's images, or the named ones, into your cache, so that a run needs no network.

The project's images are all that a run on the embedded backend would use, in any profile:
those of services, clients and commands. Each comes from where a run would take it: an archive,
a builder, a local engine or its registry. A registry is asked again what each tag stands for,
and later runs take its answer over an engine's earlier pull. An image that was built here stays.`,
		Example: "  thesis images pull\n  thesis images pull --profile nightly --missing\n  thesis images pull redis:7",
		Args:    cobra.ArbitraryArgs,
		RunE:    func(cmd *cobra.Command, names []string) error { return a.pullImages(cmd.Context(), f, names) },
	}
	cmd.Flags().StringVar(&f.profile, "profile", "", "only the images of the profile with this `name`")
	cmd.Flags().StringVar(&f.platform, "platform", "", "the `platform` of the named images, such as linux/arm64")
	cmd.Flags().BoolVar(&f.missing, "missing", false,
		"as in a run, keep what the cache has unless pull_policy is always")
	return cmd
}

type pulledImage struct {
	// Service is absent for an image that the command line named.
	Service string `json:"service,omitempty"`
	// Source is the image's name, its archive, or "build".
	Source string `json:"source"`
	// Digest is what a verdict names, and image_digest pins.
	Digest schema.Digest `json:"digest"`
	// Pulled is NAME@DIGEST, if it came from a registry.
	Pulled   string `json:"pulled,omitempty"`
	ID       string `json:"id"`
	Platform string `json:"platform"`
}

type imagesPulled struct {
	Schema string        `json:"schema"`
	Images []pulledImage `json:"images"`
}

var imagesPullDocument = declare[imagesPulled]("thesis.images-pull/1", "images pull")

// wanted returns lists of services, each to be resolved together.
func (f imagesPullFlags) wanted(ctx context.Context, dir string, names []string) ([][]system.Service, error) {
	switch {
	case len(names) == 0 && f.platform != "":
		return nil, schema.ConfigInvalid.Reason("--platform is for images that the command line names").
			Try("name them, or give the services a platform in the Compose file")
	case len(names) == 0:
		return run.ImageServices(ctx, dir, f.profile)
	case f.profile != "":
		return nil, schema.ConfigInvalid.Reason("--profile is for the project's images, not for named ones").
			Try("leave out either --profile or the names")
	}
	var services []system.Service
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if _, err := remote.Parse(name); err != nil {
			return nil, err
		}
		services = append(services, system.Service{Name: name, Image: name, Platform: f.platform, Origin: "--platform"})
	}
	return [][]system.Service{services}, nil
}

func (a *app) pullImages(ctx context.Context, f imagesPullFlags, names []string) error {
	if err := backend.RequireLinux(); err != nil {
		return err
	}
	lists, err := f.wanted(ctx, a.dir, names)
	if err != nil {
		return err
	}
	find := resolve.Refresh
	if f.missing {
		find = resolve.Services
	}
	pulled, note := []pulledImage{}, terminal.NewProgress(a.log).Note
	for _, services := range lists {
		images, err := find(ctx, idmap.Host(), services, note)
		if err != nil && len(names) > 0 {
			return withoutService(err)
		} else if err != nil {
			return err
		}
		for _, svc := range services {
			found := images.Of[svc.Name]
			image := pulledImage{
				Source: cmp.Or(svc.Archive, svc.Image, "build"), Digest: found.Digest, Pulled: found.Pulled,
				ID: found.ID.String(), Platform: platform.Text(found.Config.Platform),
			}
			if len(names) == 0 {
				image.Service = svc.Name
			}
			pulled = append(pulled, image)
		}
		_ = images.Close()
	}
	return a.show(imagesPullDocument(imagesPulled{Images: pulled}), func(w io.Writer) { describePulled(w, pulled) })
}

// withoutService takes from an error the service that only stood for a named image.
func withoutService(err error) error {
	why := schema.ReasonOf(err, schema.HostError)
	why.Message = strings.TrimPrefix(why.Message, why.Node+": ")
	return why.At("")
}

func describePulled(w io.Writer, pulled []pulledImage) {
	if len(pulled) == 0 {
		fmt.Fprintln(w, "nothing to pull: every service runs a program of this machine")
		return
	}
	t := terminal.Table(w)
	fmt.Fprintln(t, "service\timage\tdigest\tid\tplatform")
	for _, image := range pulled {
		fmt.Fprintf(t, "%s\t%s\t%s\t%s\t%s\n", cmp.Or(image.Service, "-"), text.OneLine(image.Source),
			shortDigest(image.Pulled), shortDigest(image.ID), text.OneLine(image.Platform))
	}
	_ = t.Flush()
}

func (a *app) imagesPrune() *cobra.Command {
	var olderThan *corpus.Age
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Delete from your cache the images that no command is using",
		Long: `Delete from your cache the images that no command is using, and what interrupted pulls have left.

The cache serves all your projects. An image that a run is using or unpacking always stays.`,
		Example: "  thesis images prune --dry-run\n  thesis images prune --older-than 30d",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.pruneImages(cmd.Context(), olderThan, dryRun) },
	}
	cmd.Flags().Var(optional[corpus.Age, *corpus.Age]{&olderThan, "age"}, "older-than",
		"only images that were last used longer ago than this, such as 30d")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, dryRunUsage)
	return cmd
}

type imagesPruned struct {
	Schema string `json:"schema"`
	conclusion
	DryRun bool   `json:"dry_run"`
	Cache  string `json:"cache"`
	cache.Pruned
}

var imagesPruneDocument = declare[imagesPruned]("thesis.images-prune/1", "images prune")

func (a *app) pruneImages(ctx context.Context, olderThan *corpus.Age, dryRun bool) (err error) {
	var unusedFor time.Duration
	if olderThan != nil {
		unusedFor = time.Duration(*olderThan)
	}
	doc := imagesPruned{DryRun: dryRun, Pruned: cache.Pruned{Removed: []cache.Listed{}, Kept: []cache.Listed{}}}
	var problems error
	doc.Cache, err = withImageCache(func(c *cache.Cache) error {
		doc.Pruned, problems = c.Prune(ctx, unusedFor, dryRun)
		return nil
	})
	if err != nil {
		return err
	}
	doc.conclusion = conclusionOf(problems)
	return a.showConclusion(doc.conclusion, imagesPruneDocument(doc), func(w io.Writer) {
		t := terminal.Table(w)
		row := func(verb string, image cache.Listed, remark any) {
			names := strings.Join(imageNames(image), ", ")
			fmt.Fprintf(t, "%s\t%s\t%s\t%s\n", verb, names, shortDigest(image.ID), remark)
		}
		for _, image := range doc.Removed {
			row("delete", image, corpus.Size(image.Size))
		}
		for _, image := range doc.Kept {
			if image.InUse {
				row("keep", image, "in use")
			} else {
				row("keep", image, "last used "+utc(image.LastUsed))
			}
		}
		_ = t.Flush()
		switch {
		case doc.Freed == 0 && len(doc.Removed) == 0 && problems == nil:
			fmt.Fprintln(w, "nothing to prune")
		case dryRun:
			fmt.Fprintf(w, "dry run: would free %s\n", corpus.Size(doc.Freed))
		default:
			fmt.Fprintf(w, "freed %s\n", corpus.Size(doc.Freed))
		}
	})
}
