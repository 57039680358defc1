// Package cache keeps unpacked images on this machine, by digest, and remembers what their names stood for.
//
// A layer is unpacked in three steps. Its archive is read into numbered files and a list of entries (read.go). The
// entries are applied to a tree in memory (tree.go). What that changed is written as an overlay's lower folder
// (plan.go, write_linux.go). So the kernel never resolves a path or a link that an archive chose.
package cache

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	docker "github.com/moby/docker-image-spec/specs-go/v1"
	"github.com/moby/sys/atomicwriter"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/identity"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// Cache is safe for concurrent use, also by several processes. No image that it has returned is pruned before Close.
type Cache struct {
	dir    string
	ids    idmap.Map
	limits limits
	// flat makes it work as on a disk that takes no whiteouts.
	flat bool
	// used holds a shared lock on each item that must not be pruned.
	used *locks
	trust
}

// Image is an unpacked image.
type Image struct {
	// ID is the digest of its configuration, which covers its layers.
	ID     v1.Hash
	Config docker.DockerOCIImage
	Root   system.Root
}

// The cache's folders. An item is a path in one of them, such as images/ID. It appears whole, by a rename.
const (
	// imagesDir has a file for each image: an imageFile, whose time is that of the image's last use.
	imagesDir = "images"
	// layersDir has a folder for each layer on its chain of lower ones, under each idmap.Map: a copyOfLayer.
	layersDir = "layers"
	// blobsDir has the compressed layers as they came, by diff_id. They are checked whenever they are read.
	// Beside them are the proofs (proof.go).
	blobsDir = "blobs"
	// namesDir has a nameFile for each Name.
	namesDir = "names"
	// workDir has what is being made or removed. Nothing in it is ever trusted.
	workDir = "work"
)

type imageFile struct {
	Config []byte
	Owners map[string]system.Owner
}

// Open opens the cache under $XDG_CACHE_HOME/thesis, for files with owners as ids can give them.
func Open(ids idmap.Map) (*Cache, error) {
	dir, err := Dir()
	if err != nil {
		return nil, err
	}
	return open(dir, ids)
}

func open(dir string, ids idmap.Map) (*Cache, error) {
	if err := makePrivate(dir); err != nil {
		return nil, unusable(dir, err)
	}
	for _, sub := range []string{imagesDir, layersDir, blobsDir, namesDir, workDir} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return nil, unusable(dir, err)
		}
	}
	used, err := openLocks(dir)
	if err != nil {
		return nil, unusable(dir, err)
	}
	return &Cache{dir: dir, ids: ids, limits: statedLimits, used: used, trust: trust{sound: map[string]copyOfLayer{}}}, nil
}

// Close lets its images be pruned.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.watch.stop()
	return c.used.Close()
}

// Get returns an image that is wholly in the cache. What is damaged, or has other owners, is unpacked again.
func (c *Cache) Get(ctx context.Context, id v1.Hash) (_ Image, found bool, err error) {
	if err := c.used.share(ctx, imageItem(id)); err != nil {
		return Image{}, false, c.explain(err)
	}
	file, image, ok := c.readImage(id)
	if !ok {
		return Image{}, false, nil
	}
	if err := c.use(ctx, image); err != nil {
		return Image{}, false, c.explain(err)
	}
	image.Root.Owners = file.Owners
	if image.Root.Layers, err = c.stack(ctx, image); errors.Is(err, errNoLayer) {
		if _, err = c.unpack(ctx, image, nil); err == nil {
			image.Root.Layers, err = c.stack(ctx, image)
		}
	}
	if errors.Is(err, errNoSource) || errors.Is(err, errNoLayer) {
		return Image{}, false, nil
	} else if err != nil {
		return Image{}, false, c.explain(err)
	}
	// The time only informs `images list` and `images prune`.
	_ = os.Chtimes(c.path(imageItem(id)), time.Time{}, time.Now())
	return image, true, nil
}

// Add unpacks what the cache lacks of an image. It reads only the layers that it needs or has never seen, each by one
// call of its Compressed, and checks every digest. If reading one fails, errors.As finds that error in the result.
func (c *Cache) Add(ctx context.Context, source v1.Image) (Image, error) {
	id, err := source.ConfigName()
	if err != nil {
		return Image{}, fmt.Errorf("reading the image's configuration: %w", err)
	}
	config, image, layers, err := c.inspect(id, source)
	if err != nil {
		return Image{}, err
	}
	if c.areProven(layers, image) {
		if image, found, err := c.Get(ctx, id); found || err != nil {
			return image, err
		}
	}
	if err := c.use(ctx, image); err != nil {
		return Image{}, c.explain(err)
	}
	files, err := c.unpack(ctx, image, layers)
	if err != nil {
		return Image{}, c.explain(err)
	}
	image.Root.Owners = files.owners(image.Config.Config)
	if err := c.save(imageItem(id), imageFile{config, image.Root.Owners}); err != nil {
		return Image{}, c.explain(err)
	}
	if image.Root.Layers, err = c.stack(ctx, image); errors.Is(err, errNoLayer) {
		return Image{}, schema.ImageChanged.Reason("a layer in %s changed while the image was being unpacked", c.dir)
	} else if err != nil {
		return Image{}, c.explain(err)
	}
	return image, nil
}

// inspect reads and checks all of an image but the content of its layers.
func (c *Cache) inspect(id v1.Hash, source v1.Image) (config []byte, _ Image, layers []v1.Layer, err error) {
	if config, err = source.RawConfigFile(); err != nil {
		return nil, Image{}, nil, fmt.Errorf("reading the image's configuration: %w", err)
	}
	image, err := parseConfig(id, config)
	if err != nil {
		return nil, Image{}, nil, err
	}
	listed := len(image.Config.RootFS.DiffIDs)
	if listed > c.limits.layers {
		return nil, Image{}, nil, tooLarge("the image has %d layers, and the limit is %d", listed, c.limits.layers)
	}
	if layers, err = source.Layers(); err != nil {
		return nil, Image{}, nil, fmt.Errorf("listing the image's layers: %w", err)
	}
	if len(layers) != listed {
		return nil, Image{}, nil, damaged("the image has %d layers, but its configuration lists %d",
			len(layers), listed)
	}
	return config, image, layers, nil
}

func parseConfig(id v1.Hash, config []byte) (Image, error) {
	image := Image{ID: id}
	if got := digest.FromBytes(config); got.String() != id.String() {
		return image, damaged("the image's configuration has the wrong digest: %s, where %s was expected", got, id)
	}
	if err := json.Unmarshal(config, &image.Config); err != nil {
		return image, damaged("the image's configuration cannot be read: %v", err)
	}
	for _, diff := range image.Config.RootFS.DiffIDs {
		if diff.Validate() != nil {
			return image, damaged("the image's configuration lists %.80q, which is not a layer's digest", diff)
		}
	}
	return image, nil
}

func (c *Cache) readImage(id v1.Hash) (file imageFile, _ Image, ok bool) {
	if !c.load(imageItem(id), &file) {
		return file, Image{}, false
	}
	image, err := parseConfig(id, file.Config)
	return file, image, err == nil
}

// use keeps an image and its blobs from being pruned, whether or not they exist yet. find does so for its layers.
func (c *Cache) use(ctx context.Context, image Image) error {
	if child.Noexec(c.dir) {
		return unusable(c.dir, errors.New("it is mounted noexec, so no program of an image could run"))
	}
	for _, item := range slices.Concat([]string{imageItem(image.ID)}, blobItems(image)) {
		if err := c.used.share(ctx, item); err != nil {
			return err
		}
	}
	return nil
}

var errNoLayer = errors.New("the cache has no sound copy of a layer")

// stack returns an image's lower folders, the top one first, or errNoLayer.
func (c *Cache) stack(ctx context.Context, image Image) (folders []string, err error) {
	names := c.layerNames(image)
	found, err := c.find(ctx, names...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		l, ok := found[name]
		if !ok {
			return nil, errNoLayer
		}
		if l.Flat {
			folders = nil
		}
		if !l.Empty || folders == nil {
			folders = append(folders, c.path(l.item, rootName))
		}
	}
	slices.Reverse(folders)
	return folders, nil
}

func imageItem(id v1.Hash) string { return filepath.Join(imagesDir, filepath.Base(id.Hex)) }

func blobItems(image Image) (items []string) {
	for _, diff := range image.Config.RootFS.DiffIDs {
		items = append(items, filepath.Join(blobsDir, diff.Encoded()))
	}
	return items
}

// chains names each layer together with all below it, the lowest first. An image with none gets an empty one.
func chains(image Image) []digest.Digest {
	if len(image.Config.RootFS.DiffIDs) == 0 {
		return []digest.Digest{digest.FromBytes(nil)}
	}
	return identity.ChainIDs(slices.Clone(image.Config.RootFS.DiffIDs))
}

// layerNames returns what the items of each layer's copies begin with.
func (c *Cache) layerNames(image Image) (names []string) {
	for _, chain := range chains(image) {
		// Hashed again, or a diff_id that copies another image's chain would be given that image's files.
		name := digest.FromString(fmt.Sprint(len(names), chain)).Encoded()
		names = append(names, filepath.Join(layersDir, name+"-"+c.ids.Key()))
	}
	return names
}

func (c *Cache) path(item ...string) string { return filepath.Join(c.dir, filepath.Join(item...)) }

// load reports whether an item holds JSON. One that does not is as good as absent, and will be made again.
func (c *Cache) load(item string, value any) bool {
	text, err := os.ReadFile(c.path(item))
	return err == nil && json.Unmarshal(text, value) == nil
}

func (c *Cache) save(item string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	work, done, err := c.newWork()
	if err != nil {
		return err
	}
	defer done()
	made := filepath.Join(work, "file")
	if err := atomicwriter.WriteFile(made, text, 0o600); err != nil {
		return err
	}
	return os.Rename(made, c.path(item))
}

// items lists one of the cache's folders.
func (c *Cache) items(dir string) (items []string, err error) {
	entries, err := os.ReadDir(c.path(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		items = append(items, filepath.Join(dir, entry.Name()))
	}
	return items, err
}

func damaged(format string, args ...any) error { return schema.ImageInvalid.Reason(format, args...) }

func isDamage(err error) bool {
	reason, ok := errors.AsType[schema.Reason](err)
	return ok && reason.Code == schema.ImageInvalid
}

func tooLarge(format string, args ...any) error { return schema.ImageTooLarge.Reason(format, args...) }
