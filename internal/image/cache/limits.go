package cache

import (
	"sync/atomic"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/docker/go-units"
)

// limits are for one image, with all its layers.
type limits struct {
	layers int
	// entries counts what the archives list, and the folders that they only imply.
	entries int64
	// bytes bounds the sum of the files' sizes. names bounds their names, link targets and attributes.
	bytes, names int64
	// Its archives may hold grace bytes, and ratio more for each that was downloaded. That stops a bomb early.
	grace, ratio int64
}

// statedLimits are those of docs/limits.md. 200 lower folders fit in the 4096 bytes of a mount's options.
var statedLimits = limits{layers: 200, entries: 2_000_000, bytes: 32 << 30, names: 512 << 20, grace: 4 << 30, ratio: 50}

// The kernel's limits on a name, on a path, and on the links in a path.
const (
	longestName = 255
	longestPath = 4095
	mostLinks   = 40
)

// budget is what an image has used of its limits. It is safe for concurrent use.
type budget struct {
	most limits
	// packed is the size of the image's layers as they come, or 0 for an image that was accepted before.
	packed                          int64
	entries, bytes, names, archives atomic.Int64
}

func newBudget(most limits, layers []v1.Layer) *budget {
	b := &budget{most: most}
	for _, l := range layers {
		size, _ := l.Size() // A layer that cannot tell adds nothing to what is allowed.
		b.packed += min(max(size, 1), most.bytes)
	}
	return b
}

// spend counts an entry, before its content is read.
func (b *budget) spend(e *entry) error {
	names := len(e.Name) + len(e.Link)
	for name, value := range e.Xattrs {
		names += len(name) + len(value)
	}
	switch {
	case b.entries.Add(1) > b.most.entries:
		return tooLarge("the image has more than %d entries, which is the limit", b.most.entries)
	case e.Size > b.most.bytes || b.bytes.Add(e.Size) > b.most.bytes:
		return tooLarge("the image's files hold more than %s, which is the limit", inWords(b.most.bytes))
	case b.names.Add(int64(names)) > b.most.names:
		return tooLarge("the image's names and attributes hold more than %s, which is the limit",
			inWords(b.most.names))
	}
	return nil
}

// read counts bytes of an archive, so that padding and headers cannot go on for ever either.
func (b *budget) read(n int) error {
	// An entry has up to three blocks of headers, and two of padding.
	const perEntry = 5 * 512
	total := b.archives.Add(int64(n))
	if b.packed > 0 && total > b.most.grace+b.most.ratio*b.packed {
		return tooLarge("the image decompresses to more than %s and %d times its own size, which is the limit",
			inWords(b.most.grace), b.most.ratio)
	}
	if total > b.bytes.Load()+b.entries.Load()*perEntry+b.most.names {
		return tooLarge("the image's archives hold more than %s that is no file's content, which is the limit",
			inWords(b.most.names))
	}
	return nil
}

func inWords(bytes int64) string { return units.BytesSize(float64(bytes)) }
