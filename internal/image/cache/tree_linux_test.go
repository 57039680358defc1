package cache

import (
	"archive/tar"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

func layersOf(t *testing.T, text string) (layers []*fakeLayer) {
	for lines := range strings.SplitSeq(text, " | ") {
		layers = append(layers, layerOf(t, lines))
	}
	return layers
}

func TestLayersGiveTheseFiles(t *testing.T) {
	long := strings.Repeat("n", longestName)
	for name, c := range map[string]struct{ layers, want string }{
		"a whiteout":                  {"a=1, d/x=1, b=2 | .wh.a, .wh.d, .wh.never", "b=2"},
		"a whiteout spares its layer": {"a=1, d/x=1 | a=2, .wh.a, d/y=2, .wh.d", "a=2, d/, d/y=2"},
		"a deleted folder comes back": {"d/x=1 | .wh.d | d/y=2", "d/, d/y=2"},
		"opaque, first":               {"d/x=1, d/s/x=1, e=1 | d/.wh..wh..opq, d/s/y=2", "d/, d/s/, d/s/y=2, e=1"},
		"opaque, after its siblings":  {"d/x=1, d/s/x=1, e=1 | d/s/y=2, d/.wh..wh..opq", "d/, d/s/, d/s/y=2, e=1"},
		"an opaque root":              {"a=1 | b=2, .wh..wh..opq", "b=2"},
		"a file replaces a folder":    {"d/x=1 | d=2, d/.wh.x", "d=2"},
		"a folder replaces a file":    {"a=1, b=1 | a/, b/x=2", "a/, b/, b/x=2"},
		"both, in one layer":          {"d/x=1 | d=2, d/, d/y=3", "d/, d/y=3"},
		"a folder replaces a link":    {"u/x=1, l -> u | l/, l/.wh..wh..opq, l/y=2", "l/, l/y=2, u/, u/x=1"},
		"a file replaces a link":      {"a=1, l -> a | l=2", "a=1, l=2"},
		"under a lower link":          {"u/b/, b -> u/b | b/a=1", "b -> u/b, u/, u/b/, u/b/a=1"},
		"under an absolute link":      {"r/, v/r -> /r, v/r/d/a=1", "r/, r/d/, r/d/a=1, v/, v/r -> /r"},
		"under a link that climbs":    {"run/a=1, var/run -> ../run | var/run/.wh.a", "run/, var/, var/run -> ../run"},
		"links that nothing follows":  {"a -> /etc/none, b -> ../../x", "a -> /etc/none, b -> ../../x"},
		"spellings":                   {"./, ./a=1, /d/, /d/b=2, d/../c=3, d//./e=4", "a=1, c=3, d/, d/b=2, d/e=4"},
		"the last entry counts":       {"a=1, a=2, d/x=1, d/", "a=2, d/, d/x=1"},
		"hard links":                  {"z=1, a => z, e, f => ./e", "a=1, e, f => e, z => a"},
		"a hard link to a link":       {"l -> z, m => l", "l -> z, m => l"},
		"a link outlives its name":    {"a=1, b => a, a=2", "a=2, b=1"},
		"hard links across layers":    {"d/a=1, d/b => d/a | x=2 | c => d/a", "c=1, d/, d/a => c, d/b => c, x=2"},
		"and the old name deleted":    {"a=1 | b => a, .wh.a | c => b", "b=1, c => b"},
		"empty and repeated layers":   {" | a=1 |  | .wh.a | a=1 | a=1 | ", "a=1"},
		"odd names":                   {"\xff\xfe=1, " + long + "=2 | .wh.\xff\xfe, \xfd=3", long + "=2, \xfd=3"},
		"the bookkeeping of AUFS":     {".wh..wh.aufs, .wh..wh.plnk/1=1, a => .wh..wh.plnk/1", "a=1"},
	} {
		for _, flat := range []bool{false, true} {
			cache, layers := newCache(t), layersOf(t, c.layers)
			cache.flat = flat
			// The top layer goes on ones that the cache has.
			add(t, cache, layers[:len(layers)-1]...)
			assert.Equal(t, c.want, show(t, add(t, cache, layers...)), "%s, flat: %v", name, flat)
		}
	}
}

func TestNothingLeadsOutside(t *testing.T) {
	dir := newDir(t)
	outside := filepath.Join(filepath.Dir(dir), "outside")
	require.NoError(t, os.Mkdir(outside, 0o755))
	require.NoError(t, os.WriteFile(outside+"/kept", []byte("1"), 0o644))
	places := strings.NewReplacer("OUT", outside, "UP", strings.Repeat("../", 12)+outside[1:])
	c := openAt(t, dir)
	for layers, words := range map[string]string{
		"UP/new=1":                         "its path leads outside",
		"d/, d/../../new=1":                "its path leads outside",
		"/../new=1":                        "its path leads outside",
		"OUT/new=1":                        "its absolute path leads outside",
		"l -> OUT, l/new=1":                "leads outside",
		"l -> OUT | l/kept=2":              "leads outside",
		"l -> UP | l/d/":                   "leads outside",
		"l -> .., l/new=1":                 "leads outside",
		"m -> OUT, l -> m | l/.wh.kept":    "leads outside",
		"l -> OUT | l/.wh..wh..opq":        "leads outside",
		"UP/.wh.kept":                      "its path leads outside",
		"d/ | d/.wh.":                      "a whiteout that leads outside",
		"d/ | d/.wh..":                     "a whiteout that leads outside",
		"a=1 | .wh...":                     "a whiteout that leads outside",
		"h => OUT/kept":                    "outside the image",
		"h => UP/kept":                     "outside the image",
		"l -> OUT | h => l/kept":           "outside the image",
		"d/, h => d":                       "a hard link to a folder",
		". -> OUT":                         "the image's root folder",
		"a -> b, b -> a, a/x=1":            "more than 40 links",
		"a=1, a/x=1":                       "is not a folder",
		"l -> ":                            "target is empty",
		strings.Repeat("n", 256):           "longer than 255 bytes",
		strings.Repeat("d/", 2048) + "x=1": "longer than 4095 bytes",
	} {
		all := layersOf(t, places.Replace(layers))
		last := layers[strings.LastIndexAny(layers, ",|")+1:]
		entry := parse(places.Replace(strings.TrimLeft(last, " "))).Name
		_, err := c.Add(t.Context(), imageOf(t, all...))
		requireReason(t, err, schema.ImageInvalid, words, all[len(all)-1].packed.String(),
			`entry "`+entry[:min(40, len(entry))])
		assert.Empty(t, contents(t, c), layers)
	}
	assert.Equal(t, "kept=1", show(t, Image{Root: system.Root{Layers: []string{outside}}}))
}

func TestModesTimesAndSpecialFiles(t *testing.T) {
	mode := func(line string, mode int64) member { return with(line, func(h *tar.Header) { h.Mode = mode }) }
	kind := func(line string, kind byte) member { return with(line, func(h *tar.Header) { h.Typeflag = kind }) }
	hole := strings.Repeat("\x00", 8*chunkSize)
	image := add(t, newCache(t), gzipped(t, pack(t,
		mode("su=1", 0o4755), mode("tmp/", 0o1777), mode("ro/", 0o555), mode("ro/shadow=1", 0), mode("shut/", 0),
		parse("link -> su"), kind("fifo", tar.TypeFifo), parse("hidden=1"), kind("disk", tar.TypeBlock),
		parse("disk2 => disk"), parse("sparse="+hole+"end"),
		with("ro/attrs=1", func(h *tar.Header) {
			h.PAXRecords = map[string]string{}
			for _, name := range []string{"user.overlay.redirect", "trusted.overlay.opaque", "user.mine"} {
				h.PAXRecords["SCHILY.xattr."+name] = "y"
			}
		}),
	)), gzipped(t, pack(t, parse("tmp/a=1"), parse("ro/b=1"), kind("hidden", tar.TypeChar))))

	files, modes := merge(t, image.Root.Layers), map[string]fs.FileMode{}
	for name, file := range files {
		stat, err := os.Lstat(file)
		require.NoError(t, err)
		modes[name] = stat.Mode()
		assert.Equal(t, built, stat.ModTime(), name)
		if sys := stat.Sys().(*syscall.Stat_t); !stat.IsDir() {
			assert.EqualValues(t, 1, sys.Nlink, name)
			assert.Less(t, sys.Blocks*512, int64(len(hole)/2), name)
		}
	}
	assert.Equal(t, map[string]fs.FileMode{
		"su": fs.ModeSetuid | 0o755, "tmp": fs.ModeDir | fs.ModeSticky | 0o777, "ro": fs.ModeDir | 0o555,
		"ro/shadow": 0o400, "shut": fs.ModeDir | 0o500, "link": fs.ModeSymlink | 0o777,
		"fifo": fs.ModeNamedPipe | 0o644, "sparse": 0o644, "ro/attrs": 0o644, "tmp/a": 0o644, "ro/b": 0o644,
	}, modes)
	sparse, err := os.ReadFile(files["sparse"])
	require.NoError(t, err)
	assert.True(t, string(sparse) == hole+"end") //nolint:testifylint // A difference would be a megabyte long.
	names := make([]byte, 1000)
	n, err := unix.Listxattr(files["ro/attrs"], names)
	require.NoError(t, err)
	assert.NotContains(t, string(names[:n]), "overlay")
	if unix.Setxattr(files["su"], "user.supported", nil, 0) == nil {
		assert.Contains(t, string(names[:n]), "user.mine")
	}
}

func TestWithOneIDTheRealOwnersAreKeptAside(t *testing.T) {
	owned := func(line string, id int) member { return with(line, func(h *tar.Header) { h.Uid, h.Gid = id, id+1 }) }
	c := newCache(t)
	base := gzipped(t, pack(t, owned("db/", 999), parse("data -> db"), owned("work/", 7)))
	image := add(t, c, base, layerOf(t, "work/a=1"))
	again, _, err := c.Get(t.Context(), image.ID)
	require.NoError(t, err)
	assert.Equal(t, image, again)
	assert.Equal(t, system.Owner{UID: 999, GID: 1000}, image.Root.Owners["/data"])
	assert.Equal(t, system.Owner{UID: 7, GID: 8}, image.Root.Owners["/work"])
	assert.NotContains(t, image.Root.Owners, "/absent")
}

func TestAnIDBeyondTheRangeIsNobody(t *testing.T) {
	for id, want := range map[int]int{0: 0, 65536: 65536, 65537: nobody, -1: nobody, math.MaxInt32: nobody} {
		assert.Equal(t, want, within(id, 65537), id)
	}
}
