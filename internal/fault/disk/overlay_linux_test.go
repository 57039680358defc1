package disk_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/thesis/thesis/internal/fault/disk"
	"github.com/thesis/thesis/internal/testenv"
)

var imageFiles = files{"a": "/", "a/a": "/", "a/a/a": "deep", "a/b": "old", "b": "/", "b/a": "other", "c": "top"}

// overlay is a service's root: imageFiles, with the changes to them on a disk.
type overlay struct {
	machine
	image, layers, root string
}

// overlaid returns nil outside the test's own namespaces.
func overlaid(t *testing.T) *overlay {
	testenv.NeedRareKernelPaths(t)
	d := mounted(t)
	if d == nil {
		return nil
	}
	o := &overlay{machine: newMachine(t, d), image: t.TempDir(), root: t.TempDir()}
	require.NoError(t, o.do(o.image, mkdir("a"), mkdir("a/a"), mkdir("b")))
	for path, text := range imageFiles {
		if text != "/" {
			require.NoError(t, put(path, text)(o.image))
		}
	}
	t.Cleanup(func() { _ = unix.Unmount(o.root, unix.MNT_DETACH) })
	return o
}

// renew returns to the image.
func (o *overlay) renew(t require.TestingT) {
	o.layers = folder(t, o.disk)
	require.NoError(t, mkdir("upper")(o.layers))
	require.NoError(t, mkdir("work")(o.layers))
	o.mount(t)
}

func (o *overlay) mount(t require.TestingT) {
	_ = unix.Unmount(o.root, unix.MNT_DETACH)
	require.NoError(t, unix.Mount("overlay", o.root, "overlay", 0,
		fmt.Sprintf("lowerdir=%s,upperdir=%[2]s/upper,workdir=%[2]s/work,index=off,userxattr", o.image, o.layers)))
}

// afterOutage returns what the service then finds.
func (o *overlay) afterOutage(t require.TestingT) files {
	list(t, o.root)
	o.losePower(t, false, 0)
	o.mount(t)
	return list(t, o.root)
}

func TestWhatOutlastsAnOutageOnAnImage(t *testing.T) {
	o := overlaid(t)
	if o == nil {
		return
	}
	const gone = "gone"
	emptyB := []step{remove("b/a"), remove("b"), mkdir("b")}
	for name, c := range map[string]struct {
		steps   []step
		changes files
	}{
		"append":                   {[]step{add("a/b", "+")}, nil},
		"append, fsync the folder": {[]step{add("a/b", "+"), fsync("a")}, nil},
		"fsync, then more":         {[]step{add("a/b", "1"), fsync("a/b"), add("a/b", "2")}, files{"a/b": "old1"}},
		"rewrite":                  {[]step{put("a/b", "new")}, nil},
		"rewrite and fsync":        {[]step{put("a/a/a", "new"), fsync("a/a/a")}, files{"a/a/a": "new"}},
		"remove":                   {[]step{remove("a/b")}, nil},
		"remove and fsync":         {[]step{remove("a/b"), fsync("a")}, files{"a/b": gone}},
		"remove two, fsync one":    {[]step{remove("b/a"), remove("c"), fsync(".")}, files{"c": gone}},
		"create, fsync elsewhere":  {[]step{put("d", "new"), put("b/d", "new"), fsync("b/d")}, files{"b/d": "new"}},
		"rename":                   {[]step{rename("c", "d", 0)}, nil},
		"rename and fsync":         {[]step{rename("c", "d", 0), fsync(".")}, files{"c": gone, "d": "top"}},
		"replace, no folder fsync": {[]step{put("d", "new"), fsync("d"), rename("d", "c", 0)}, files{"d": "new"}},
		"replace rightly":          {[]step{put("d", "new"), fsync("d"), rename("d", "c", 0), fsync(".")}, files{"c": "new"}},
		"empty a folder":           {emptyB, nil},
		"empty a folder and fsync": {append(emptyB, fsync("b")), files{"b/a": gone}},
	} {
		o.renew(t)
		require.NoError(t, o.do(o.root, c.steps...), name)
		want := maps.Clone(imageFiles)
		maps.Copy(want, c.changes)
		maps.DeleteFunc(want, func(_, text string) bool { return text == gone })
		assert.Equal(t, want, o.afterOutage(t), name)
	}
	require.Equal(t, imageFiles, list(t, o.image))
}

// Each of these takes the overlay through its work folder, and none has to do with the changes before it.
func TestAnOverlaysOwnWorkKeepsNoOtherChange(t *testing.T) {
	o := overlaid(t)
	if o == nil {
		return
	}
	for name, c := range map[string]struct {
		steps []step
		kept  files
	}{
		"remove a folder":  {[]step{remove("a/a/a"), remove("a/a"), fsync("a")}, nil},
		"make it anew":     {[]step{remove("a/a/a"), remove("a/a"), mkdir("a/a"), fsync("a/a")}, files{"a/a": "/"}},
		"move one over it": {[]step{remove("a/a/a"), mkdir("a/d"), rename("a/d", "a/a", 0), fsync("a")}, files{"a/a": "/"}},
		"mount it again":   {nil, files{"a/a": "/", "a/a/a": "deep"}},
	} {
		o.renew(t)
		volume := folder(t, o.disk)
		require.NoError(t, put("a", "old")(volume))
		require.NoError(t, o.do(volume, rename("a", "b", 0)))
		require.NoError(t, o.do(o.root, remove("b/a"), put("c", "new")))
		require.NoError(t, o.do(o.root, c.steps...), name)
		if c.steps == nil {
			o.mount(t)
		}
		want := files{"a": "/", "a/b": "old", "b": "/", "b/a": "other", "c": "top"}
		maps.Copy(want, c.kept)
		assert.Equal(t, want, o.afterOutage(t), name)
		assert.Equal(t, files{"a": "old"}, list(t, volume), name)
	}
}

// Through any number of outages, what was synced last is as it was then, and every folder can be used.
func TestASyncIsKeptAmongLossesOnAnImage(t *testing.T) {
	o := overlaid(t)
	if o == nil {
		return
	}
	rapid.Check(t, func(t *rapid.T) {
		o.renew(t)
		for range 2 {
			for range rapid.IntRange(1, 20).Draw(t, "steps") {
				_ = o.do(o.root, someStep(t))
				if rapid.IntRange(0, 5).Draw(t, "sync") == 0 {
					_ = o.do(o.root, fsync(somePath.Draw(t, "synced")))
				}
			}
			last := somePath.Draw(t, "last")
			before, synced := list(t, o.root), o.do(o.root, fsync(last)) == nil
			after := o.afterOutage(t)
			if synced {
				require.Equal(t, keptBySync(before, last), keptBySync(after, last))
			}
			for path, text := range after {
				if text == "/" {
					require.NoError(t, o.do(o.root, put(path+"/new", "x"), remove(path+"/new")))
				}
			}
		}
	})
}

func TestAFailedCopyLeavesTheImagesFile(t *testing.T) {
	o := overlaid(t)
	if o == nil {
		return
	}
	for want, rule := range map[error]disk.Rule{
		unix.EIO: {On: disk.Write, Errors: 1e6}, unix.ENOSPC: {On: disk.Write, Full: true},
	} {
		o.renew(t)
		require.NoError(t, o.do(o.root, put("d", "new")))
		id := o.impose(t, rule)
		require.ErrorIs(t, o.do(o.root, add("c", "+")), want)
		require.NoError(t, o.disk.Lift(id))
		require.NoError(t, o.do(o.root, add("c", "+"), remove("a/b")))
		text, err := os.ReadFile(filepath.Join(o.root, "c"))
		require.NoError(t, err)
		require.Equal(t, "top+", string(text))
	}
}

// To remove a file is how a program answers a full disk.
func TestAFullDiskLetsAFileOfTheServicesBeRemoved(t *testing.T) {
	o := overlaid(t)
	if o == nil {
		return
	}
	o.renew(t)
	require.NoError(t, o.do(o.root, put("a/new", "x")))
	o.impose(t, disk.Rule{On: disk.Write, Full: true})
	require.NoError(t, o.do(o.root, remove("a/new")))
}

// Git, mail servers and others put a file in place by a link, and then remove its first name.
func TestAFileOutlivesTheNameThatItWasLinkedFrom(t *testing.T) {
	o := overlaid(t)
	if o == nil {
		return
	}
	for name, steps := range map[string][]step{
		"a new file's is removed":    {put("d", "top"), link("d", "e"), fsync("e"), remove("d")},
		"a new file's is replaced":   {put("d", "top"), link("d", "e"), fsync("e"), put("f", "new"), rename("f", "d", 0)},
		"a new file's is renamed":    {put("d", "top"), link("d", "e"), fsync("e"), rename("d", "f", 0)},
		"its folder is removed too":  {mkdir("f"), put("f/d", "top"), link("f/d", "e"), fsync("e"), remove("f/d"), remove("f")},
		"an image file's is removed": {link("c", "e"), fsync("e"), remove("c")},
		"the later one is removed":   {put("e", "top"), link("e", "d"), fsync("d"), remove("d")},
	} {
		o.renew(t)
		require.NoError(t, o.do(o.root, steps...), name)
		assert.NoError(t, o.do(o.root, add("e", "+")), name)
		text, err := os.ReadFile(filepath.Join(o.root, "e"))
		assert.NoError(t, err, name)
		assert.Equal(t, "top+", string(text), name)
	}
}

// An overlay on the disk must answer as one on tmpfs does, also to a program that keeps looking at its files.
func TestLinksOnAnOverlayAgainstOneOnTmpfs(t *testing.T) {
	o := overlaid(t)
	if o == nil {
		return
	}
	tmpfs, twin := t.TempDir(), &overlay{image: o.image, root: t.TempDir()}
	require.NoError(t, unix.Mount("test", tmpfs, "tmpfs", 0, ""))
	t.Cleanup(func() { _, _ = unix.Unmount(twin.root, unix.MNT_DETACH), unix.Unmount(tmpfs, unix.MNT_DETACH) })
	// On tmpfs, an overlay cannot rename a file of its image onto a link to that file.
	someName := rapid.SampledFrom([]string{"d", "e", "f", "a/d"})
	rapid.Check(t, func(t *rapid.T) {
		o.renew(t)
		twin.layers = filepath.Join(tmpfs, filepath.Base(o.layers))
		require.NoError(t, errors.Join(os.MkdirAll(twin.layers+"/upper", 0o755), mkdir("work")(twin.layers)))
		twin.mount(t)
		for range rapid.IntRange(10, 30).Draw(t, "steps") {
			path, other := someName.Draw(t, "path"), someName.Draw(t, "other")
			steps := []step{
				add(path, "+"), link(path, other), put(path, other), remove(path), rename(path, other, 0),
				rename(path, other, unix.RENAME_EXCHANGE),
			}
			s := steps[rapid.IntRange(0, len(steps)-1).Draw(t, "step")]
			require.Equal(t, errno(s(twin.root)), errno(o.do(o.root, s)))
			require.Equal(t, list(t, twin.root), list(t, o.root))
		}
	})
}

func TestTwoNamesOnAnOverlayAreOneFile(t *testing.T) {
	o := overlaid(t)
	if o == nil {
		return
	}
	o.renew(t)
	require.NoError(t, o.do(o.root, put("d", "old"), link("d", "e")))
	held, err := os.Open(filepath.Join(o.root, "d"))
	require.NoError(t, err)
	defer held.Close()
	for _, text := range []string{"new", "longer"} {
		require.NoError(t, o.do(o.root, overwrite("e", 0, text)))
		read := make([]byte, 10)
		n, _ := held.ReadAt(read, 0)
		require.Equal(t, text, string(read[:n]))
	}
	d, _ := held.Stat()
	e, _ := os.Stat(filepath.Join(o.root, "e"))
	require.True(t, os.SameFile(d, e))
	require.NoError(t, o.do(o.root, fsync("e"), add("d", "+"), remove("d")))
	after := o.afterOutage(t)
	require.Equal(t, []string{"longer", "longer"}, []string{after["d"], after["e"]})
}
