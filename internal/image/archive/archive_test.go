package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

// members holds files by name. A text that starts with "-> " is a symbolic link, and one with "=> " a hard link.
type members map[string]string

func (m members) tar(prefix string) string {
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(m)) {
		h := &tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(m[name]))}
		if target, ok := strings.CutPrefix(m[name], "-> "); ok {
			h.Typeflag, h.Linkname, h.Size = tar.TypeSymlink, target, 0
		} else if target, ok := strings.CutPrefix(m[name], "=> "); ok {
			h.Typeflag, h.Linkname, h.Size = tar.TypeLink, prefix+target, 0
		}
		_ = w.WriteHeader(h)
		_, _ = io.WriteString(w, m[name][:h.Size])
	}
	_ = w.Close()
	return out.String()
}

func (m members) folder(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range m {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			require.NoError(t, os.Symlink(target, path))
		} else {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
		}
	}
	return dir
}

func (m members) with(name, text string) members {
	changed := maps.Clone(m)
	if changed[name] = text; text == "" {
		delete(changed, name)
	}
	return changed
}

func file(t *testing.T, text string) string {
	return filepath.Join(members{"app.tar": text}.folder(t), "app.tar")
}

func asJSON(value any) string { text, _ := json.Marshal(value); return string(text) }

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func configOf(architecture string, layers ...string) string {
	config := oci.Image{Platform: oci.Platform{OS: "linux", Architecture: cmp.Or(architecture, runtime.GOARCH)}}
	config.RootFS.Type = "layers"
	for _, l := range layers {
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, digest.FromString(l))
	}
	return asJSON(config)
}

func blobOf(text string) string { return blobFolder + "/" + digest.FromString(text).Encoded() }

func (m members) blob(mediaType, text string) oci.Descriptor {
	m[blobOf(text)] = text
	return oci.Descriptor{MediaType: mediaType, Digest: digest.FromString(text), Size: int64(len(text))}
}

func (m members) image(architecture string, layers ...string) oci.Descriptor {
	manifest := oci.Manifest{Config: m.blob(oci.MediaTypeImageConfig, configOf(architecture, layers...))}
	for _, l := range layers {
		manifest.Layers = append(manifest.Layers, m.blob(oci.MediaTypeImageLayerGzip, gzipped(l)))
	}
	return m.blob(oci.MediaTypeImageManifest, asJSON(manifest))
}

func (m members) index(entries ...oci.Descriptor) oci.Descriptor {
	return m.blob(oci.MediaTypeImageIndex, asJSON(oci.Index{Manifests: entries}))
}

func layout(entries func(members) []oci.Descriptor) members {
	m := members{ociMarker: `{"imageLayoutVersion":"1.0.0"}`}
	m[ociIndex] = asJSON(oci.Index{Manifests: entries(m)})
	return m
}

func tagged(d oci.Descriptor, key, name string) oci.Descriptor {
	d.Annotations = map[string]string{key: name}
	return d
}

var (
	first, second = members{"a": "1"}.tar(""), members{"b": "2"}.tar("")
	app           = configOf("", first, second, first)
	appFile       = digest.FromString(app).Encoded() + ".json"

	// classic is as Docker 20.10 saves an image that repeats a layer.
	classic = members{
		appFile: app, "1/layer.tar": first, "2/layer.tar": second, "3/layer.tar": "-> ../1/layer.tar",
		dockerIndex: `[{"Config":"` + appFile + `","RepoTags":["app:1"],` +
			`"Layers":["1/layer.tar","2/layer.tar","3/layer.tar"]}]`,
	}
	// nested is as the containerd store saves one: with two tags, an attestation, and platforms that it lacks.
	nested = layout(func(m members) []oci.Descriptor {
		absent := members{}.image("riscv64", second)
		absent.Platform = &oci.Platform{OS: "linux", Architecture: "riscv64"}
		attestation := tagged(m.image("", "a statement"), attestationKey, "attestation-manifest")
		signature := m.blob("", asJSON(oci.Manifest{Config: m.blob(oci.MediaTypeEmptyJSON, "{}")}))
		all := m.index(m.index(attestation, absent, m.image("s390x", second), m.image("", first, second, first)))
		return []oci.Descriptor{
			tagged(all, fullNameKey, "docker.io/library/app:1"), tagged(all, fullNameKey, "docker.io/library/app:2"),
			signature,
		}
	})
)

func open(t *testing.T, path string, want Want) (*Image, error) {
	image, err := Open(t.Context(), path, want)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { assert.NoError(t, image.Close()) })
	return image, image.Verify(t.Context())
}

func TestEveryFormGivesTheSameImage(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	flat := members{}
	manifest := flat[blobFolder+"/"+flat.image("", first, second, first).Digest.Encoded()]
	podman := members{dockerIndex: manifest}
	for name, text := range flat {
		podman[filepath.Base(name)] = text
	}
	for form, path := range map[string]string{
		"classic":              file(t, classic.tar("")),
		"hard link":            file(t, classic.with("3/layer.tar", "=> 1/layer.tar").tar("./")),
		"compressed layer":     file(t, classic.with("2/layer.tar", gzipped(second)).tar("")),
		"empty OCI index":      file(t, classic.with(ociIndex, `{"manifests":null}`).tar("")),
		"gzip":                 file(t, gzipped(classic.tar(""))),
		"zstd":                 file(t, string(encoder.EncodeAll([]byte(nested.tar("./")), nil))),
		"layout":               nested.folder(t),
		"layout in its folder": file(t, nested.tar("app/")),
		"extracted":            classic.folder(t),
		"Podman's folder":      podman.folder(t),
	} {
		image, err := open(t, path, Want{Name: "ignored"})
		require.NoError(t, err, form)
		assert.Equal(t, digest.FromString(app).String(), image.ID().String(), form)

		var again bytes.Buffer
		w := tar.NewWriter(&again)
		require.NoError(t, cmp.Or(image.Save(w, "own:name"), w.Close()))
		saved, err := open(t, file(t, again.String()), Want{})
		require.NoError(t, err, form)
		assert.Equal(t, image.ID(), saved.ID(), form)
		assert.Equal(t, []string{"own:name"}, saved.names)
	}
	image, err := open(t, nested.folder(t), Want{Platform: "linux/s390x"})
	require.NoError(t, err)
	content, err := image.Content()
	require.NoError(t, err)
	assert.NoError(t, validate.Image(content))

	left, err := filepath.Glob(os.Getenv("XDG_CACHE_HOME") + "/thesis/*/*")
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestANameChoosesAmongImages(t *testing.T) {
	t.Parallel()
	var unnamed oci.Descriptor
	path := layout(func(m members) []oci.Descriptor {
		unnamed = m.image("", first, first)
		return []oci.Descriptor{
			tagged(m.image("", first), fullNameKey, "docker.io/library/db:latest"),
			tagged(m.image("", second), oci.AnnotationRefName, "localhost/web:latest"),
			tagged(m.image("", first, second), oci.AnnotationRefName, "v2"), unnamed,
		}
	}).folder(t)
	for name, layers := range map[string][]string{
		"db": {first}, "web": {second}, "any:v2": {first, second}, unnamed.Digest.String(): {first, first},
		"any@" + unnamed.Digest.String(): {first, first},
	} {
		image, err := open(t, path, Want{Name: name})
		require.NoError(t, err, name)
		assert.Equal(t, configOf("", layers...), string(image.config), name)
	}
	for _, name := range []string{"", "db:2"} {
		_, err := open(t, path, Want{Name: name})
		assert.ErrorContains(t, err,
			": docker.io/library/db:latest, localhost/web:latest, "+unnamed.Digest.String()+", v2")
	}
}

func TestWhatIsWrongIsSaid(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	whole, outside := classic.tar(""), file(t, first)
	broken := func(name, text string) string { return file(t, classic.with(name, text).tar("")) }
	listing := func(entries func(members) []oci.Descriptor) string { return layout(entries).folder(t) }
	for _, c := range []struct{ path, platform, said string }{
		{path: "/nonexistent/app.tar", said: "(compose.yaml:3): no such file"},
		{path: os.DevNull, said: "neither a file nor a folder"},
		{path: file(t, ""), said: "not a tar archive"},
		{path: file(t, "version https://git-lfs"), said: "git lfs pull"},
		{path: file(t, "\xfd7zXZ\x00"), said: "xz"},
		{path: file(t, whole[:700]), said: "cut short"},
		{path: file(t, whole[:512+len(first)]), said: "cut short"},
		{path: file(t, gzipped(whole)[:len(gzipped(whole))-4]), said: "cut short"},
		{path: file(t, members{".dockerenv": "", "app": "x"}.tar("")), said: "as `docker export` writes them"},
		{path: broken(dockerIndex, "[]"), said: "lists no image"},
		{path: broken(dockerIndex, "[{"), said: `"manifest.json" is damaged`},
		{path: broken(dockerIndex, `[{"Config":"`+appFile+`"}]`), said: "has 0 layers, and its settings list 3"},
		{path: broken(dockerIndex, `[{"Config":"../app.tar"}]`), said: `"../app.tar" leads outside`},
		{path: broken("2/layer.tar", ""), said: `lacks "2/layer.tar"`},
		{path: broken("2/layer.tar", first), said: `"2/layer.tar" has the wrong digest`},
		{path: broken("2/layer.tar", gzipped(first)), said: `"2/layer.tar" has the wrong digest`},
		{path: broken(appFile, app+" "), said: `.json" has the wrong digest`},
		{path: broken("3/layer.tar", "-> "+outside), said: `"3/layer.tar" leads outside`},
		{path: broken("3/layer.tar", "-> ../../app.tar"), said: `"3/layer.tar" leads outside`},
		{path: broken("3/layer.tar", "-> layer.tar"), said: "in a circle"},
		{path: classic.with("3/layer.tar", "-> "+outside).folder(t), said: `"3/layer.tar" leads outside`},
		{path: nested.with(blobOf(gzipped(first)), gzipped(second)).folder(t), said: "has the wrong digest"},
		{path: nested.folder(t), platform: "linux/riscv64", said: "no image for linux/riscv64, only for linux/"},
		{path: listing(func(members) []oci.Descriptor { return []oci.Descriptor{{Digest: "sha256:../x"}} }),
			said: "not a SHA-256 digest"},
		{path: listing(func(m members) []oci.Descriptor {
			return []oci.Descriptor{tagged(m.image("s390x"), fullNameKey, "a"), tagged(m.image(""), fullNameKey, "b")}
		}), said: "several images: a, b"},
		{path: file(t, layout(func(m members) []oci.Descriptor {
			return slices.Repeat([]oci.Descriptor{m.index()}, maxDocuments)
		}).tar("")), said: "more than 4096"},
	} {
		_, err := open(t, c.path, Want{Platform: c.platform, Origin: "compose.yaml:3"})
		if assert.ErrorContains(t, err, c.said) {
			assert.Equal(t, schema.ConfigInvalid, schema.ReasonOf(err, schema.HostError).Code, c.said)
		}
	}
}

func TestTheDigestOfFilesIsThatOfWhatShows(t *testing.T) {
	t.Parallel()
	digestOf := func(layers ...members) schema.Digest {
		var tars []string
		for _, l := range layers {
			tars = append(tars, l.tar(""))
		}
		saved := layout(func(m members) []oci.Descriptor { return []oci.Descriptor{m.image("", tars...)} })
		image, err := open(t, file(t, saved.tar("")), Want{})
		require.NoError(t, err)
		sum, err := image.DigestFiles(t.Context())
		require.NoError(t, err)
		return sum
	}
	files := members{"a": "1", "b": "1", "d/c": "2"}
	want := digestOf(files)
	assert.Equal(t, want, digestOf(files.with("b", "=> a")))
	assert.Equal(t, want, digestOf(files.with("a", "old"), members{"./a": "1"}))
	assert.Equal(t, want, digestOf(files.with("e/f", "3"), members{".wh.e": ""}))
	assert.Equal(t, want, digestOf(files.with("d/g", "3"), members{"d/" + opaque: "", "d/c": "2"}))
	assert.Equal(t, want, digestOf(members{"a/below": "3"}, files))
	assert.NotEqual(t, want, digestOf(files.with("a", "2")))
	assert.NotEqual(t, want, digestOf(files, members{"d/" + opaque: ""}))
}

func TestAStampTellsOfAChangeThatKeepsSizeAndTime(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("there are stamps only on Linux")
	}
	padding := strings.Repeat(" ", sampled)
	dir := members{ociIndex: "{}", "blob": padding + "1" + padding}.folder(t)
	blob := filepath.Join(dir, "blob")
	settled := func() (stamps [2]string) {
		require.Eventually(t, func() bool {
			stamps = [2]string{Stamp(dir), Stamp(blob)}
			return !slices.Contains(stamps[:], "")
		}, time.Minute, 5*time.Millisecond)
		return stamps
	}
	before := settled()
	require.Equal(t, before, settled())
	info, err := os.Stat(blob)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(blob, []byte(padding+"2"+padding), 0o644))
	require.NoError(t, os.Chtimes(blob, info.ModTime(), info.ModTime()))
	after := settled()
	assert.NotEqual(t, before[0], after[0])
	assert.NotEqual(t, before[1], after[1])
	assert.False(t, mayBeArchive(filepath.Dir(dir)))
}

func TestTheOnlyTaggedImageIsTaken(t *testing.T) {
	t.Parallel()
	saved := layout(func(m members) []oci.Descriptor {
		return []oci.Descriptor{m.image("", first), tagged(m.image("", second), oci.AnnotationRefName, "latest")}
	})
	image, err := open(t, file(t, saved.tar("")), Want{})
	require.NoError(t, err)
	config, err := image.Config()
	require.NoError(t, err)
	assert.Equal(t, []digest.Digest{digest.FromString(second)}, config.RootFS.DiffIDs)
}
