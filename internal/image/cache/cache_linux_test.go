package cache

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/pkg/schema"
)

func TestCompressionIsToldByContent(t *testing.T) {
	plain := pack(t, parse("a=1"))
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	framed := encoder.EncodeAll(plain, nil)
	for name, l := range map[string]*fakeLayer{
		"plain": rawLayer(plain, plain), "zstd": rawLayer(framed, plain),
		"a skipped frame first": rawLayer(append([]byte("\x50\x2a\x4d\x18\x00\x00\x00\x00"), framed...), plain),
		"gzip in two members":   rawLayer(append(gzipped(t, plain[:9]).bytes, gzipped(t, plain[9:]).bytes...), plain),
		"no end marker":         gzipped(t, plain[:len(plain)-1024-511]),
	} {
		assert.Equal(t, "a=1", show(t, add(t, newCache(t), rawLayer(nil, nil), l)), name)
	}
}

func TestEveryDigestIsChecked(t *testing.T) {
	other, c := digest.FromString("other"), newCache(t)
	for words, spoil := range map[string]func(*fakeLayer) *fakeImage{
		"it has the wrong digest": func(l *fakeLayer) *fakeImage { l.packed = other; return imageOf(t, l) },
		"wrong digest: sha256":    func(l *fakeLayer) *fakeImage { l.bytes[20]++; return imageOf(t, l) },
		"the diff_id":             func(l *fakeLayer) *fakeImage { l.diff = other; return imageOf(t, l) },
		"not a layer's digest":    func(l *fakeLayer) *fakeImage { l.diff = "sha256:../x"; return imageOf(t, l) },
		"not a whole tar":         func(l *fakeLayer) *fakeImage { return imageOf(t, rawLayer(l.bytes[:40], nil)) },
		"the unknown type": func(*fakeLayer) *fakeImage {
			return imageOf(t, gzipped(t, pack(t, with("a", func(h *tar.Header) { h.Typeflag = 'Z' }))))
		},
		"configuration has the wrong digest": func(l *fakeLayer) *fakeImage {
			image := imageOf(t, l)
			image.id = other
			return image
		},
		"has 0 layers, but": func(l *fakeLayer) *fakeImage {
			image := imageOf(t, l)
			image.layers = nil
			return image
		},
	} {
		_, err := c.Add(t.Context(), spoil(layerOf(t, "a=1")))
		requireReason(t, err, schema.ImageInvalid, words)
		assert.Empty(t, contents(t, c), words)
	}
}

func TestALayerCannotPoseAsAChainThatIsCached(t *testing.T) {
	c, lower, upper := newCache(t), layerOf(t, "a=1"), layerOf(t, "b=2")
	forged := layerOf(t, "c=3")
	forged.diff = chains(add(t, c, lower, upper))[1]
	_, err := c.Add(t.Context(), imageOf(t, forged))
	requireReason(t, err, schema.ImageInvalid, "diff_id")
}

func TestAWarmCacheRefusesWhatAColdOneDoes(t *testing.T) {
	c, base, top := newCache(t), layerOf(t, "a=1"), layerOf(t, "b=2")
	image, forged := add(t, c, base, top), layerOf(t, "b=3")
	forged.diff = top.diff
	for name, layers := range map[string][]*fakeLayer{
		"its configuration is cached": {base, forged},
		"the layer is cached":         {base, forged, layerOf(t, "c=3")},
		"the blob is cached":          {forged},
	} {
		_, err := c.Add(t.Context(), imageOf(t, layers...))
		assert.ErrorContains(t, err, "diff_id", name)
	}
	short := imageOf(t, base, top)
	short.layers = short.layers[:1]
	_, err := c.Add(t.Context(), short)
	requireReason(t, err, schema.ImageInvalid, "has 1 layers, but")
	assert.Equal(t, image, add(t, c, base, top))
	assert.EqualValues(t, 1, base.reads.Load())
	assert.EqualValues(t, 1, top.reads.Load())
}

func TestALayerThatIsCompressedAnewIsReadOnce(t *testing.T) {
	c, plain := newCache(t), pack(t, parse("a=1"))
	image, zipped := add(t, c, rawLayer(plain, plain)), gzipped(t, plain)
	assert.Equal(t, image, add(t, c, zipped))
	assert.Equal(t, "a=1, b=2", show(t, add(t, c, zipped, layerOf(t, "b=2"))))
	assert.EqualValues(t, 1, zipped.reads.Load())
}

func TestLimits(t *testing.T) {
	c := newCache(t)
	c.limits = limits{layers: 2, entries: 4, bytes: 5000, names: 3000, grace: 1 << 20}
	half := strings.Repeat("x", 2500)
	atTheLimits := layersOf(t, "a="+half+", d/ | b="+half+", e")
	assert.Equal(t, "a="+half+", b="+half+", d/, e", show(t, add(t, c, atTheLimits...)))
	padded := append(pack(t), make([]byte, 3000)...)
	for words, layers := range map[string][]*fakeLayer{
		"3 layers, and the limit is 2": layersOf(t, "a | b | c"),
		"more than 4 entries":          layersOf(t, "a, b, c | d, e"),
		"than 4 entries":               layersOf(t, "a/b/c/d/e"),
		"files hold more than":         layersOf(t, "a="+half+", d/ | b=1"+half),
		"hold more than 4.883KiB":      layersOf(t, "a=1"+half+" | b => a"),
		"names and attributes":         layersOf(t, "a -> "+half[:1100]+", b -> "+half[:1100]+", c -> "+half[:1100]),
		"no file's content":            {gzipped(t, padded)},
	} {
		_, err := c.Add(t.Context(), imageOf(t, layers...))
		requireReason(t, err, schema.ImageTooLarge, words)
	}
}

func TestABombIsRefusedLongBeforeTheLimitOnSize(t *testing.T) {
	c, zeros := newCache(t), layerOf(t, "a="+strings.Repeat("\x00", 200_000))
	c.limits.grace = 100_000
	_, err := c.Add(t.Context(), imageOf(t, zeros))
	requireReason(t, err, schema.ImageTooLarge, "50 times its own size")
	c.limits.ratio = 1000
	add(t, c, zeros)
}

func TestAHugeFileIsRefusedByItsHeader(t *testing.T) {
	var header bytes.Buffer
	require.NoError(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "bomb", Size: statedLimits.bytes + 1}))
	endless := rawLayer(header.Bytes(), nil)
	endless.then = readerFunc(func(p []byte) (int, error) { return len(p), nil })
	_, err := newCache(t).Add(t.Context(), imageOf(t, endless))
	requireReason(t, err, schema.ImageTooLarge, `entry "bomb"`, "32GiB")
}

func TestANewTopLayerCostsOnlyItself(t *testing.T) {
	c, base := newCache(t), layerOf(t, "a=1")
	first, second := add(t, c, base, layerOf(t, "b=1")), add(t, c, base, layerOf(t, "b=2"))
	assert.Equal(t, first.Root.Layers[1], second.Root.Layers[1])
	assert.Equal(t, "a=1, b=1", show(t, first))
	assert.Equal(t, "a=1, b=2", show(t, second))
	assert.EqualValues(t, 1, base.reads.Load())
}

func TestOfTwoAtOnceOneDoesTheWork(t *testing.T) {
	dir, l := newDir(t), rawLayer(pack(t, parse("a=1")), pack(t, parse("a=1")))
	var all sync.WaitGroup
	for range 4 {
		c, image := openAt(t, dir), imageOf(t, l)
		all.Go(func() {
			_, err := c.Add(t.Context(), image)
			assert.NoError(t, err)
		})
	}
	all.Wait()
	assert.EqualValues(t, 1, l.reads.Load())
}

func TestAFailureOfTheSourceIsPassedOnAndLosesNoOtherLayer(t *testing.T) {
	c, base, top := newCache(t), layerOf(t, "a=1"), layerOf(t, "b=2")
	cut, whole := errors.New("cut"), top.bytes
	top.bytes, top.then = whole[:30], readerFunc(func([]byte) (int, error) {
		hasBase := func() bool { return inodeOf(c.path(blobsDir, base.diff.Encoded())) != 0 }
		assert.Eventually(t, hasBase, time.Minute, time.Millisecond)
		return 0, cut
	})
	_, err := c.Add(t.Context(), imageOf(t, base, top))
	require.ErrorIs(t, err, cut)
	assert.Equal(t, []string{"blobs/" + base.diff.Encoded()}, stemsOf(t, c))

	top.then = iotest.ErrReader(io.ErrUnexpectedEOF)
	_, err = c.Add(t.Context(), imageOf(t, base, top))
	assert.False(t, isDamage(err), err)

	top.bytes, top.then = whole, nil
	assert.Equal(t, "a=1, b=2", show(t, add(t, c, base, top)))
	assert.EqualValues(t, 1, base.reads.Load())
}

func TestWhatIsDamagedOrCopiedIsMadeAgain(t *testing.T) {
	c, l := newCache(t), layerOf(t, "a=1")
	image := add(t, c, l)

	copied := newDir(t)
	require.NoError(t, exec.CommandContext(t.Context(), "cp", "-r", c.dir, copied).Run())
	require.NoError(t, os.Remove(strings.Replace(image.Root.Layers[0], c.dir, copied, 1)+"/a"))
	again, found, err := openAt(t, copied).Get(t.Context(), image.ID)
	require.NoError(t, err)
	require.True(t, found, "its blob needs no source")
	assert.Equal(t, "a=1", show(t, again))

	require.NoError(t, os.RemoveAll(image.Root.Layers[0]))
	require.NoError(t, os.Truncate(c.path(blobItems(image)[0]), 20))
	_, found, err = c.Get(t.Context(), image.ID)
	require.NoError(t, err)
	assert.False(t, found)
	assert.Equal(t, "a=1", show(t, add(t, c, l)))
}

func TestNames(t *testing.T) {
	c := newCache(t)
	name := Name{"app:1", "linux/amd64"}
	record := Record{add(t, c).ID, "app@sha256:1", "then", map[string]string{"engine": "old"}}
	require.NoError(t, c.Remember(name, record))
	got, _ := openAt(t, c.dir).Recall(name)
	assert.Equal(t, record, got)
	_, found := c.Recall(Name{"app:1", "linux/arm64"})
	assert.False(t, found)
}

func TestTheCachesPlace(t *testing.T) {
	home := t.TempDir()
	require.NoError(t, os.WriteFile(home+"/file", nil, 0o644))
	for _, c := range []struct{ xdg, home, words string }{
		{"", "", "neither XDG_CACHE_HOME nor HOME"}, {"relative", home, "not absolute"},
		{home + "/file", home, "not a directory"},
	} {
		t.Setenv("XDG_CACHE_HOME", c.xdg)
		t.Setenv("HOME", c.home)
		_, err := Open(idmap.Map{})
		requireReason(t, err, schema.ImageCacheUnusable, c.words)
	}
	t.Setenv("XDG_CACHE_HOME", "")
	dir := filepath.Join(home, ".cache", "thesis", "image-cache")
	require.NoError(t, os.MkdirAll(dir, 0o755))
	c, err := Open(idmap.Map{})
	require.NoError(t, err)
	defer c.Close()
	stat, err := os.Stat(dir)
	require.NoError(t, err)
	assert.Equal(t, os.ModeDir|0o700, stat.Mode())

	require.NoError(t, os.WriteFile(home+"/PROBE", nil, 0o644))
	requireReason(t, c.checkFileSystem(home), schema.ImageCacheUnusable, "ignores the case")
}

func prune(t *testing.T, dir string, unusedFor time.Duration, dryRun bool) Pruned {
	c := openAt(t, dir)
	defer c.Close()
	pruned, err := c.Prune(t.Context(), unusedFor, dryRun)
	require.NoError(t, err)
	return pruned
}

func TestPruneSparesWhatIsUsed(t *testing.T) {
	dir, base := newDir(t), layerOf(t, "a=1")
	running, ended := openAt(t, dir), openAt(t, dir)
	used := add(t, running, base, layerOf(t, "b=2"))
	readOnly := with("ro/", func(h *tar.Header) { h.Mode = 0o555 })
	unused := add(t, ended, base, gzipped(t, pack(t, readOnly, parse("ro/c=33"))))
	for _, name := range []string{"app:1", "app@sha256:1"} {
		require.NoError(t, ended.Remember(Name{name, "linux/riscv64"}, Record{ID: unused.ID, Pulled: "app@sha256:1"}))
	}
	require.NoError(t, ended.Close())
	before := contents(t, running)

	assert.Empty(t, prune(t, dir, time.Hour, false).Removed)
	planned := prune(t, dir, 0, true)
	assert.Equal(t, before, contents(t, running))
	pruned := prune(t, dir, 0, false)
	assert.Equal(t, planned, pruned)
	assert.Positive(t, pruned.Freed)
	require.Len(t, pruned.Removed, 1)
	assert.Equal(t, Listed{
		ID: unused.ID.String(), Digest: "sha256:1", Names: []string{"app:1"}, Pulled: []string{"app@sha256:1"},
		Platform: "linux/riscv64", Size: 3, LastUsed: pruned.Removed[0].LastUsed, item: imageItem(unused.ID),
	}, pruned.Removed[0])
	require.Len(t, pruned.Kept, 1)
	assert.True(t, pruned.Kept[0].InUse)
	assert.Equal(t, "a=1, b=2", show(t, used))
	parts := slices.Concat([]string{imageItem(used.ID)}, running.layerNames(used), blobItems(used))
	for i, part := range parts {
		parts[i] = stem(part)
	}
	assert.ElementsMatch(t, parts, stemsOf(t, running))

	require.NoError(t, running.Close())
	require.NoError(t, os.Chtimes(running.path(imageItem(used.ID)), built, built))
	assert.Len(t, prune(t, dir, time.Hour, false).Removed, 1)
	assert.Empty(t, contents(t, running))
}

func TestPruneSparesWhatIsBeingUnpacked(t *testing.T) {
	dir, base, top := newDir(t), layerOf(t, "a=1"), layerOf(t, "b=2")
	earlier := openAt(t, dir)
	add(t, earlier, base)
	require.NoError(t, earlier.Close())
	top.then = readerFunc(func([]byte) (int, error) {
		c, err := open(dir, idmap.Map{})
		if err == nil {
			defer c.Close()
			_, err = c.Prune(t.Context(), 0, false)
		}
		return 0, cmp.Or(err, io.EOF)
	})
	assert.Equal(t, "a=1, b=2", show(t, add(t, openAt(t, dir), base, top)))
}

func TestAWaitForAnotherPullCanBeInterrupted(t *testing.T) {
	dir, l := newDir(t), layerOf(t, "a=1")
	image, waiter := imageOf(t, l), openAt(t, dir)
	l.then = readerFunc(func([]byte) (int, error) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := waiter.Add(ctx, image)
		assert.ErrorIs(t, err, context.Canceled)
		return 0, io.EOF
	})
	assert.Equal(t, "a=1", show(t, add(t, openAt(t, dir), l)))
}
