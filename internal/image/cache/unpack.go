package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"

	"github.com/thesis/thesis/pkg/schema"
)

// layersAtOnce is how many layers of one image are read side by side.
const layersAtOnce = 4

var errNoSource = errors.New("the cache lacks it")

// unpacking is the work on one image.
type unpacking struct {
	*Cache
	work      string
	whiteouts bool
	budget    *budget
	layers    []*layer
}

// layer is one of an image's layers, while the image is being unpacked.
type layer struct {
	item, blob string
	diff       digest.Digest
	// source is nil if only the cache may be used.
	source v1.Layer
	// made is where it is being made, unless the cache has it.
	made string
	// cached: the cache has it. unproven: its source must be read, whatever the cache has.
	cached, unproven bool
	// fetched says that it and its blob are new.
	fetched bool
	// read is closed once entries is set.
	read    chan struct{}
	entries []entry
}

// unpack makes the layers that the cache lacks, and returns the image's files. With no sources it uses only the blobs.
func (c *Cache) unpack(ctx context.Context, image Image, sources []v1.Layer) (*tree, error) {
	holder, err := openLocks(c.dir)
	if err != nil {
		return nil, err
	}
	defer holder.Close()
	c.reclaim(holder)
	work, done, err := c.newWork()
	if err != nil {
		return nil, err
	}
	defer done()
	if err := c.checkFileSystem(work); err != nil {
		return nil, err
	}
	u := unpacking{Cache: c, work: work, whiteouts: !c.flat && canWhiteOut(work), budget: newBudget(c.limits, sources)}
	if err := u.claim(ctx, holder, image, sources); err != nil {
		return nil, err
	}
	files := newTree(u.budget)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + layersAtOnce)
	group.Go(func() error { return u.assemble(ctx, files) })
	for i, l := range u.layers {
		if !l.cached || l.unproven {
			group.Go(func() error { return u.inLayer(i, u.fetch(ctx, l)) })
		}
	}
	if err = group.Wait(); err == nil {
		err = u.commit(ctx)
	}
	if _, explained := errors.AsType[schema.Reason](err); isFull(err) || explained && !isOfSource(err) {
		u.dropBlobs()
	}
	return files, err
}

// dropBlobs frees what was fetched for an image that another try would not unpack either.
func (u *unpacking) dropBlobs() {
	for _, l := range u.layers {
		if l.fetched {
			_ = os.Remove(u.path(l.blob)) // Or else prune does.
			if proof, _ := proofItem(l.source, l.diff); proof != "" {
				_ = os.Remove(u.path(proof))
			}
		}
	}
}

// claim finds the layers that are missing, and becomes the only one to make them. All claim from the lowest layer
// up, so none can wait for another in a circle.
func (u *unpacking) claim(ctx context.Context, holder *locks, image Image, sources []v1.Layer) error {
	blobs := blobItems(image)
	names := u.layerNames(image)
	// One survey for all is quicker than one for each.
	if _, err := u.find(ctx, names...); err != nil {
		return err
	}
	for i, name := range names {
		l := &layer{item: name + "." + rand.Text(), made: filepath.Join(u.work, strconv.Itoa(i)), read: make(chan struct{})}
		u.layers = append(u.layers, l)
		if i < len(blobs) {
			l.blob, l.diff = blobs[i], image.Config.RootFS.DiffIDs[i]
		}
		if i < len(sources) {
			l.source = sources[i]
		}
		if err := holder.take(ctx, "making "+name); err != nil {
			return err
		}
		if err := u.takeCached(ctx, l, name); err != nil {
			return err
		}
		u.removeDamaged(holder, name)
		l.unproven = l.source != nil && !u.isProven(l.source, l.diff)
		if !l.cached || l.unproven {
			if _, err := os.Stat(u.path(l.blob)); err != nil && l.source == nil {
				return errNoSource
			}
			continue
		}
		holder.release("making " + name)
		close(l.read)
		for _, e := range l.entries {
			if err := u.budget.spend(&e); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeCached gives a layer the cache's copy, if there is a sound one.
func (u *unpacking) takeCached(ctx context.Context, l *layer, name string) error {
	found, err := u.find(ctx, name)
	if kept, ok := found[name]; ok {
		if l.entries, l.cached = u.readEntries(kept.item); l.cached {
			l.item = kept.item
		} else {
			u.condemn(kept.item)
		}
	}
	return err
}

func (u *unpacking) inLayer(i int, err error) error {
	if err == nil {
		return nil
	}
	name := u.layers[i].diff.String()
	if source := u.layers[i].source; source != nil {
		if packed, err := source.Digest(); err == nil {
			name = packed.String()
		}
	}
	return fmt.Errorf("layer %d of %d (%s): %w", i+1, len(u.layers), name, err)
}

func (l *layer) files() string { return l.made + "-files" }

// fetch reads a layer's archive, from the cache's blob if that is sound and may stand for the source.
func (u *unpacking) fetch(ctx context.Context, l *layer) (err error) {
	if err := errors.Join(ctx.Err(), os.Mkdir(l.made, 0o700), os.Mkdir(l.files(), 0o700)); err != nil {
		return err
	}
	if l.diff != "" {
		a := archive{diff: l.diff, files: l.files(), budget: u.budget}
		if l.cached {
			a.files = ""
		}
		if l.entries, err = u.fromBlob(ctx, l, a); errors.Is(err, errNoSource) && l.source != nil {
			l.entries, err = u.fromSource(ctx, l, a)
		}
	}
	if err == nil {
		close(l.read)
	}
	return err
}

func (u *unpacking) fromBlob(ctx context.Context, l *layer, a archive) ([]entry, error) {
	if l.unproven {
		return nil, errNoSource
	}
	blob, err := os.Open(u.path(l.blob))
	if err != nil {
		return nil, errNoSource
	}
	entries, err := a.read(ctx, blob)
	if !isDamage(err) {
		return entries, err
	}
	// A power cut may have damaged it.
	_ = os.Remove(u.path(l.blob))
	if err := errors.Join(os.RemoveAll(a.files), os.Mkdir(a.files, 0o700)); err != nil {
		return nil, err
	}
	return nil, errNoSource
}

func (u *unpacking) fromSource(ctx context.Context, l *layer, a archive) ([]entry, error) {
	packed, err := l.source.Digest()
	if err != nil {
		return nil, sourceError{err}
	}
	if a.packed, a.copy = digest.Digest(packed.String()), l.made+"-blob"; a.packed.Validate() != nil {
		return nil, damaged("its digest is of an unknown kind")
	}
	stream, err := l.source.Compressed()
	if err != nil {
		return nil, sourceError{err}
	}
	entries, err := a.read(ctx, stream)
	if err != nil {
		return nil, err
	}
	if err := u.prove(l.source, l.diff); err != nil {
		return nil, err
	}
	// Kept at once, so that a pull that fails later need not fetch this layer again.
	if err := os.Rename(a.copy, u.path(l.blob)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l.fetched = !l.cached
	return entries, nil
}

// assemble applies each layer as soon as it and those below it have been read, and writes those that are missing.
func (u *unpacking) assemble(ctx context.Context, files *tree) error {
	var lower []string
	for i, l := range u.layers {
		select {
		case <-l.read:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		old := files.root
		if err := files.apply(l.entries); err != nil {
			return u.inLayer(i, err)
		}
		if l.cached {
			lower = append(lower, u.path(l.item, rootName))
			continue
		}
		root, flat := files.changes(old, u.whiteouts)
		// With no whiteouts, later layers link to this one's files, which moves their change times.
		p := plan{Dir: l.made, Files: l.files(), Lower: lower, IDs: u.ids, Root: root, ChangeTimes: u.whiteouts}
		written, err := u.run(ctx, job{Write: &p})
		if err == nil {
			err = describeLayer(l.made, layerAbout{
				Empty: len(root.Children) == 0, Flat: flat, Fingerprint: written.Fingerprints[0], ChangeTimes: p.ChangeTimes,
			}, l.entries)
		}
		if err != nil {
			return u.inLayer(i, err)
		}
		lower = append(lower, filepath.Join(l.made, rootName))
	}
	return nil
}

// commit gives the new layers their names, but only once all that is in them is on the disk.
func (u *unpacking) commit(ctx context.Context) error {
	synced := false
	for _, l := range u.layers {
		if l.cached {
			continue
		}
		if !synced {
			if err := syncDisk(u.work); err != nil {
				return err
			}
			synced = true
		}
		if err := u.used.share(ctx, l.item); err != nil {
			return err
		}
		if err := os.Rename(l.made, u.path(l.item)); err != nil {
			return err
		}
	}
	return nil
}
