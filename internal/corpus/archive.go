package corpus

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/thesis/thesis/pkg/schema"
)

// DefaultImportLimit bounds an archive's files, both as stored and uncompressed.
const DefaultImportLimit Size = 4e9

const (
	maxImportEntries = 200_000
	maxImportDepth   = 16
)

// Export verifies the bundle, and writes it as a .tar.zst of one folder. The same
// bundle always gives the same entries, with no owner and the run's start as their time.
func (b *Bundle) Export(w io.Writer) error {
	if damage := b.Verify(); len(damage) > 0 {
		return damage[0].Reason(b.ID)
	}
	return failed("exporting "+b.ID, compress(w, func(w io.Writer) error {
		archive := tar.NewWriter(w)
		for _, f := range append([]schema.ManifestEntry{{Path: schema.ManifestFile}}, b.Manifest.Files...) {
			if f.Removed {
				continue
			}
			if err := b.exportFile(archive, f.Path); err != nil {
				return err
			}
		}
		return archive.Close()
	}))
}

func (b *Bundle) exportFile(archive *tar.Writer, name string) error {
	f, err := openRegular(filepath.Join(b.Dir, name), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: b.ID + "/" + name, Size: info.Size(), Mode: 0o644, ModTime: b.Run.Started}); err != nil {
		return err
	}
	_, err = io.Copy(archive, f)
	return err
}

// ExportFile is Export to a file, which appears whole or not at all.
func (b *Bundle) ExportFile(name string) error {
	abs, err := filepath.Abs(name)
	if rel, _ := filepath.Rel(filepath.Dir(b.Dir), abs); err == nil && filepath.IsLocal(rel) {
		return schema.ConfigInvalid.Reason("%s is among the bundles and their journal, which are never edited", name).Try("write it elsewhere")
	}
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() || !exists(filepath.Dir(name)) {
		return schema.ConfigInvalid.Reason("%s cannot be written as a regular file", name).Try("name a file in a folder that exists, or - for standard output")
	}
	return failed("writing "+name, replaceWith(name, filepath.Dir(name), b.Export))
}

// Extract unpacks an exported run under dest, an empty folder, and verifies it.
// It refuses links, paths that leave the folder, and files that come to more
// than limit, whether as stored or uncompressed.
func Extract(r io.Reader, dest string, limit Size) (*Bundle, error) {
	plain, err := decompress(io.NopCloser(r))
	if err != nil {
		return nil, badArchive(err)
	}
	defer func() { _ = plain.Close() }()
	x := extraction{dest: dest, limit: limit}
	if err := x.all(plain); err != nil {
		return nil, err
	}
	if x.bundle == nil {
		return nil, notAnExport("it holds no %s", schema.ManifestFile)
	}
	b := x.bundle
	for _, name := range x.files {
		if !strings.HasPrefix(name, x.top) {
			return nil, notAnExport("%.200q is outside the run's folder", name)
		}
	}
	for _, f := range b.Manifest.Files {
		if err := x.checkItems(f.Path); err != nil {
			return nil, err
		}
	}
	if d := b.load(); d != nil {
		return nil, d.Reason("the archive")
	}
	b.ID = b.Verdict.Run
	if top := strings.TrimSuffix(x.top, "/"); idPattern.MatchString(top) && top != b.ID {
		return nil, Damage{".", Changed, "it is named " + top + " and holds the bundle of " + b.ID}.Reason("the archive")
	}
	if damage := b.Verify(); len(damage) > 0 {
		return nil, damage[0].Reason("the archive")
	}
	return b, nil
}

// extraction is the state of one Extract.
type extraction struct {
	dest         string
	limit, total Size
	files        []string
	// bundle is set once the manifest has been read, from the folder top.
	bundle *Bundle
	top    string
}

func (x *extraction) all(plain io.Reader) error {
	// Each entry has room for its headers, and the whole for padding at its end.
	bounded := &io.LimitedReader{R: plain, N: 1 << 20}
	archive := tar.NewReader(bounded)
	for entries := 0; ; entries++ {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			// The checksum of the compressed stream comes after the last entry.
			if _, err = io.Copy(padding{}, bounded); err == nil && bounded.N > 0 {
				return nil
			}
		case err == nil && entries == maxImportEntries:
			return notAnExport("it has more than %d entries", maxImportEntries)
		case err == nil:
			bounded.N += 8<<10 + min(header.Size, int64(x.limit))
			if err := x.entry(header, archive); err != nil {
				return err
			}
			continue
		}
		if bounded.N <= 0 || errors.Is(err, errNotPadding) {
			return notAnExport("it holds more than its entries")
		}
		return badArchive(err)
	}
}

// padding takes only zeros, so that a second archive after the first is not lost in silence.
type padding struct{}

var errNotPadding = errors.New("not padding")

func (padding) Write(p []byte) (int, error) {
	if len(bytes.TrimLeft(p, "\x00")) > 0 {
		return 0, errNotPadding
	}
	return len(p), nil
}

func (x *extraction) entry(h *tar.Header, content io.Reader) error {
	name := strings.TrimSuffix(strings.TrimPrefix(h.Name, "./"), "/")
	isDir := h.Typeflag == tar.TypeDir
	switch {
	case h.Typeflag == tar.TypeXGlobalHeader, isDir && (name == "" || name == "."):
		return nil
	case !safePath(name):
		return notAnExport("the entry %.200q would leave the run's folder", h.Name)
	case strings.Count(name, "/") > maxImportDepth:
		return notAnExport("the entry %.200q is more than %d folders deep", h.Name, maxImportDepth)
	case isDir:
		return nil
	case h.Typeflag == tar.TypeSymlink || h.Typeflag == tar.TypeLink:
		return notAnExport("the entry %.200q is a link", h.Name)
	case h.Typeflag != tar.TypeReg:
		return notAnExport("the entry %.200q is not a regular file", h.Name)
	case Size(h.Size) > x.limit-x.total:
		return x.tooLarge()
	}
	if err := x.checkSize(name, h.Size); err != nil {
		return err
	}
	x.total += Size(h.Size)
	if x.bundle != nil {
		if rel, inside := strings.CutPrefix(name, x.top); !inside {
			return notAnExport("%.200q is outside the run's folder", name)
		} else if _, listed := x.bundle.stored(rel); !listed && rel != schema.ManifestFile {
			return Damage{rel, Extra, "the manifest does not list it"}.Reason("the archive")
		}
	}
	if err := x.write(name, content); err != nil {
		return err
	}
	x.files = append(x.files, name)
	if top, base := path.Split(name); base == schema.ManifestFile && x.bundle == nil && strings.Count(top, "/") <= 1 {
		return x.readManifest(top)
	}
	return nil
}

func (x *extraction) write(name string, content io.Reader) error {
	f, err := create(filepath.Join(x.dest, name))
	if errors.Is(err, fs.ErrExist) {
		return notAnExport("it holds %.200q twice", name)
	} else if err != nil {
		return failed("unpacking the archive", err)
	}
	out := &errorKeeper{w: f}
	_, err = io.Copy(out, content)
	if err := errors.Join(out.err, f.Close()); err != nil {
		return failed("unpacking the archive", err)
	}
	if err != nil {
		return badArchive(err)
	}
	return nil
}

func (x *extraction) readManifest(top string) error {
	x.top, x.bundle = top, &Bundle{Dir: filepath.Join(x.dest, top)}
	if err := x.checkItems(schema.ManifestFile); err != nil {
		return err
	}
	if d := x.bundle.loadManifest(); d != nil {
		return d.Reason("the archive")
	}
	var total Size
	for _, f := range x.bundle.Manifest.Files {
		if total += Size(f.Size); total > x.limit {
			return x.tooLarge()
		}
		if err := x.checkSize(f.Path, f.Size); err != nil {
			return err
		}
	}
	return nil
}

func (x *extraction) tooLarge() error {
	return pastLimit("the archive expands past the limit of %s", x.limit)
}

func notAnExport(format string, args ...any) error {
	return schema.ConfigInvalid.Reason("the archive is refused: %s", fmt.Sprintf(format, args...)).
		Try("give a .tar.zst of one run, as `thesis runs export` writes")
}

func badArchive(err error) error {
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return notAnExport("its compression asks for a window of more than %d MiB", maxWindow>>20)
	}
	if errors.Is(err, zstd.ErrMagicMismatch) || errors.Is(err, tar.ErrHeader) {
		return notAnExport("it is not a .tar.zst (%v)", err)
	}
	return schema.EvidenceDamaged.Reason("the archive is damaged or cut short: %v", err).Try("copy or export it again")
}
