package archive

import (
	"archive/tar"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

const (
	// maxMembers bounds the files of a tar, maxLinks a chain of links, and maxSpooled a tar once it is decompressed.
	maxMembers = 100_000
	maxLinks   = 16
	maxSpooled = 64 << 30
)

var (
	errCutShort   = errors.New("it is cut short")
	errNotTar     = errors.New("it is not a tar archive")
	errRootFolder = errors.New("it holds a container's files, as `docker export` writes them, and no image")
)

// files are the members of a tar or a folder.
type files interface {
	// open fails with fs.ErrNotExist for a member that is absent.
	open(name string) (member, error)
	io.Closer
}

type member struct {
	*io.SectionReader
	close func() error
}

func (m member) Close() error { return m.close() }

func leadsOutside(name string) error { return fmt.Errorf("%q leads outside it", name) }

type folder struct{ *os.Root }

func (f folder) open(name string) (member, error) {
	info, err := f.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, fs.ErrPermission):
		return member{}, err
	case err != nil:
		return member{}, leadsOutside(name)
	case !info.Mode().IsRegular():
		return member{}, fmt.Errorf("%q is not a file", name)
	}
	file, err := f.Open(name)
	if err != nil {
		return member{}, err
	}
	return member{io.NewSectionReader(file, 0, info.Size()), file.Close}, nil
}

// tarFile is a tar whose members are read where they lie.
type tarFile struct {
	*os.File
	members map[string]place
}

// place is where a member's bytes are, or else the member that it is a link to.
type place struct {
	offset, size int64
	link         string
}

// openTar takes over the file.
func openTar(ctx context.Context, file *os.File) (files, error) {
	plain, format, err := decompress(io.NewSectionReader(file, 0, 1<<62))
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	defer plain.Close()
	if format != uncompressed {
		defer file.Close()
		if file, err = spool(ctx, plain); err != nil {
			return nil, err
		}
	}
	t := tarFile{file, map[string]place{}}
	if err := t.list(); err != nil {
		_ = file.Close()
		return nil, err
	}
	return t, nil
}

func (t tarFile) list() error {
	info, err := t.Stat()
	if err != nil {
		return err
	}
	whole := io.NewSectionReader(t.File, 0, info.Size())
	for reader, count := tar.NewReader(whole), 0; count <= maxMembers; count++ {
		h, err := reader.Next()
		switch {
		case err != nil && count == 0:
			return errNotTar
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return errCutShort
		case err != nil && !errors.Is(err, tar.ErrInsecurePath):
			return fmt.Errorf("it is damaged: %w", err)
		}
		name := path.Clean(h.Name)
		found := place{size: h.Size}
		switch found.offset, _ = whole.Seek(0, io.SeekCurrent); {
		case h.Typeflag == tar.TypeLink, h.Typeflag == tar.TypeSymlink && path.IsAbs(h.Linkname):
			found.link = path.Clean(h.Linkname)
		case h.Typeflag == tar.TypeSymlink:
			found.link = path.Join(path.Dir(name), h.Linkname)
		case h.Typeflag == tar.TypeGNUSparse:
			return fmt.Errorf("%q is stored as a sparse file", name)
		case h.Typeflag != tar.TypeReg:
			continue
		}
		t.members[name] = found
	}
	return errRootFolder
}

func (t tarFile) open(name string) (member, error) {
	at := path.Clean(name)
	for range maxLinks {
		found, ok := t.members[at]
		switch {
		case !fs.ValidPath(at):
			return member{}, leadsOutside(name)
		case !ok:
			return member{}, fs.ErrNotExist
		case found.link == "":
			return member{io.NewSectionReader(t.File, found.offset, found.size), func() error { return nil }}, nil
		}
		at = found.link
	}
	return member{}, fmt.Errorf("the link %q leads in a circle", name)
}

// top returns the folder that holds the list of images. `tar -cf app.tar app` puts a layout one level down.
func (t tarFile) top() string {
	var folders []string
	for name := range t.members {
		dir, base := path.Split(name)
		if dir == "" && (base == ociIndex || base == dockerIndex) {
			return ""
		} else if base == ociMarker && strings.Count(dir, "/") == 1 {
			folders = append(folders, dir)
		}
	}
	if len(folders) != 1 {
		return ""
	}
	return folders[0]
}

// compression names a format as a layer's media type does.
type compression string

const (
	uncompressed compression = ""
	withGzip     compression = "+gzip"
	withZstd     compression = "+zstd"
	withBzip2    compression = "+bzip2"
)

// decompress knows a format by its first bytes.
func decompress(r *io.SectionReader) (io.ReadCloser, compression, error) {
	head := make([]byte, 10)
	_, _ = r.ReadAt(head, 0) // What is too short for a format's mark has none.
	switch starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }; {
	case starts("\x1f\x8b"):
		plain, err := gzip.NewReader(r)
		return plain, withGzip, damage(err)
	case starts("\x28\xb5\x2f\xfd"), head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18":
		plain, err := zstd.NewReader(r)
		if err != nil {
			return nil, withZstd, err
		}
		return plain.IOReadCloser(), withZstd, nil
	case starts("BZh") && string(head[4:]) == "1AY&SY":
		return io.NopCloser(bzip2.NewReader(r)), withBzip2, nil
	case starts("\xfd7zXZ\x00"):
		return nil, "", errors.New("it is compressed with xz, and thesis reads gzip, zstd and bzip2")
	case starts("version ht"):
		return nil, "", errors.New("it is a pointer to a file that `git lfs pull` fetches")
	}
	return io.NopCloser(r), uncompressed, nil
}

func damage(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	} else if err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	return nil
}

// hostError is a failure that the archive is not to blame for.
type hostError struct{ error }

func spool(ctx context.Context, plain io.Reader) (*os.File, error) {
	file, err := Scratch()
	if err != nil {
		return nil, hostError{err}
	}
	n, err := io.Copy(file, io.LimitReader(interruptible{ctx, plain}, maxSpooled+1))
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op == "write" {
		err = hostError{fmt.Errorf("decompressing it into %s: %w", filepath.Dir(filepath.Dir(file.Name())), failed.Err)}
	} else if err = damage(err); n > maxSpooled {
		err = fmt.Errorf("it holds more than %d GiB", maxSpooled>>30)
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	return r.Reader.Read(p)
}
