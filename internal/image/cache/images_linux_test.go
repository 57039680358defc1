package cache

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/klauspost/compress/gzip"
	docker "github.com/moby/docker-image-spec/specs-go/v1"
	"github.com/opencontainers/go-digest"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/child"
	"github.com/thesis/thesis/internal/child/idmap"
	"github.com/thesis/thesis/pkg/schema"
)

var built = time.Unix(1_500_000_000, 123_456_789)

// member is an entry of a test's archive.
type member struct {
	tar.Header
	content string
}

// parse reads "NAME/", "NAME=CONTENT", "NAME -> TARGET", "NAME => TARGET" for a hard link, or an empty file's name.
func parse(line string) member {
	m := member{Header: tar.Header{Mode: 0o644, ModTime: built, Format: tar.FormatPAX}}
	var is bool
	if m.Name, m.Linkname, is = strings.Cut(line, " -> "); is {
		m.Typeflag = tar.TypeSymlink
	} else if m.Name, m.Linkname, is = strings.Cut(line, " => "); is {
		m.Typeflag = tar.TypeLink
	} else if strings.HasSuffix(line, "/") {
		m.Typeflag, m.Mode = tar.TypeDir, 0o755
	} else {
		m.Name, m.content, _ = strings.Cut(line, "=")
		m.Typeflag, m.Size = tar.TypeReg, int64(len(m.content))
	}
	return m
}

// with is parse, and then a change to the header.
func with(line string, change func(*tar.Header)) member {
	m := parse(line)
	change(&m.Header)
	return m
}

func pack(t *testing.T, members ...member) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for _, m := range members {
		require.NoError(t, w.WriteHeader(&m.Header))
		_, err := io.WriteString(w, m.content)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return packed.Bytes()
}

// fakeLayer has only the methods that the cache may call.
type fakeLayer struct {
	v1.Layer
	bytes        []byte
	packed, diff digest.Digest
	reads        atomic.Int32
	// then is read after the bytes, if it is set.
	then io.Reader
}

func (l *fakeLayer) Digest() (v1.Hash, error) { return v1.NewHash(l.packed.String()) }

func (l *fakeLayer) Size() (int64, error) { return int64(len(l.bytes)), nil }

func (l *fakeLayer) Compressed() (io.ReadCloser, error) {
	l.reads.Add(1)
	return io.NopCloser(io.MultiReader(bytes.NewReader(l.bytes), cmp.Or[io.Reader](l.then, strings.NewReader("")))), nil
}

func rawLayer(packed, plain []byte) *fakeLayer {
	return &fakeLayer{bytes: packed, packed: digest.FromBytes(packed), diff: digest.FromBytes(plain)}
}

func gzipped(t *testing.T, plain []byte) *fakeLayer {
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.StatelessCompression)
	require.NoError(t, err)
	_, err = w.Write(plain)
	require.NoError(t, cmp.Or(err, w.Close()))
	return rawLayer(packed.Bytes(), plain)
}

// layerOf packs lines for parse, which commas divide.
func layerOf(t *testing.T, lines string) *fakeLayer {
	var members []member
	for line := range strings.SplitSeq(lines, ", ") {
		if line != "" {
			members = append(members, parse(line))
		}
	}
	return gzipped(t, pack(t, members...))
}

type fakeImage struct {
	v1.Image
	id     digest.Digest
	config []byte
	layers []v1.Layer
}

func (i *fakeImage) ConfigName() (v1.Hash, error)   { return v1.NewHash(i.id.String()) }
func (i *fakeImage) RawConfigFile() ([]byte, error) { return i.config, nil }
func (i *fakeImage) Layers() ([]v1.Layer, error)    { return i.layers, nil }

func imageOf(t *testing.T, layers ...*fakeLayer) *fakeImage {
	var config docker.DockerOCIImage
	config.OS, config.Architecture = "linux", "riscv64"
	config.Config.Volumes, config.Config.WorkingDir = map[string]struct{}{"/data/": {}, "/absent": {}}, "/work"
	image := &fakeImage{}
	for _, l := range layers {
		config.RootFS.DiffIDs, image.layers = append(config.RootFS.DiffIDs, l.diff), append(image.layers, l)
	}
	var err error
	image.config, err = json.Marshal(config)
	require.NoError(t, err)
	image.id = digest.FromBytes(image.config)
	return image
}

// newDir returns a folder for a cache, in memory where that can be had, since each Add waits for the whole disk.
func newDir(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "thesis-cache-") //nolint:usetesting // As above.
	if err != nil || child.Noexec(dir) {
		_ = os.Remove(dir)
		dir = t.TempDir()
	}
	t.Cleanup(func() { require.NoError(t, removeAll(dir)) })
	return filepath.Join(dir, "cache")
}

func openAt(t *testing.T, dir string) *Cache {
	c, err := open(dir, idmap.Map{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func newCache(t *testing.T) *Cache { return openAt(t, newDir(t)) }

func add(t *testing.T, c *Cache, layers ...*fakeLayer) Image {
	image, err := c.Add(t.Context(), imageOf(t, layers...))
	require.NoError(t, err)
	return image
}

// merge reads lower folders as an overlay does, and returns each path's file on the host.
func merge(t *testing.T, layers []string) map[string]string {
	files := map[string]string{}
	for _, layer := range slices.Backward(layers) {
		require.NoError(t, filepath.WalkDir(layer, func(file string, d fs.DirEntry, err error) error {
			name := strings.TrimPrefix(file, layer+"/")
			if err != nil || file == layer {
				return err
			}
			_, below := files[name]
			if !d.IsDir() {
				for other := range files {
					if strings.HasPrefix(other, name+"/") {
						delete(files, other)
					}
				}
			}
			if files[name] = file; d.Type()&fs.ModeDevice != 0 {
				require.True(t, below, "an overlay may list the whiteout %s, which hides nothing", name)
				delete(files, name)
			}
			return nil
		}))
	}
	return files
}

// show lists an image's files in the form that parse reads. A hard link names the first path of its file.
func show(t *testing.T, image Image) string {
	files, first := merge(t, image.Root.Layers), map[uint64]string{}
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		stat, err := os.Lstat(files[name])
		require.NoError(t, err)
		inode := stat.Sys().(*syscall.Stat_t).Ino
		switch target, _ := os.Readlink(files[name]); {
		case first[inode] != "":
			lines = append(lines, name+" => "+first[inode])
		case stat.IsDir():
			lines = append(lines, name+"/")
		case target != "":
			lines = append(lines, name+" -> "+target)
		default:
			content, err := os.ReadFile(files[name])
			require.NoError(t, err)
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s=%s", name, content), "="))
		}
		first[inode] = cmp.Or(first[inode], name)
	}
	return strings.Join(lines, ", ")
}

// contents lists a cache's items.
func contents(t *testing.T, c *Cache) []string {
	items, err := fs.Glob(os.DirFS(c.dir), path.Join("*", "*"))
	require.NoError(t, err)
	return items
}

// stemsOf lists the stems of a cache's items.
func stemsOf(t *testing.T, c *Cache) (stems []string) {
	for _, item := range contents(t, c) {
		stems = append(stems, stem(item))
	}
	return slices.Compact(stems)
}

func requireReason(t *testing.T, err error, code schema.Code, words ...string) {
	t.Helper()
	require.Error(t, err)
	require.Equal(t, code, schema.ReasonOf(err, schema.InternalError).Code, err)
	for _, word := range words {
		require.ErrorContains(t, err, word)
	}
}
