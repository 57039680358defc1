package pod

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/thesis/thesis/internal/project"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// IgnoreFile lists, as .dockerignore does, what of a project is not sent.
	IgnoreFile = ".thesisignore"
	maxProject = 1 << 30
)

// Upload lists what is sent of a project.
type Upload struct {
	dir     string
	entries []*tar.Header
	// Files and Size count its regular files.
	Files, Size int64
}

// Survey lists a project's folder, without its runs, .git and what IgnoreFile names.
// The lock and what lies beside it are always sent.
func Survey(dir string) (*Upload, error) {
	ignored, err := readIgnored(dir)
	if err != nil {
		return nil, schema.ConfigInvalid.Reason("%s: %v", IgnoreFile, err)
	}
	p := &Upload{dir: dir}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		skip, err := ignored.MatchesOrParentMatches(name)
		skip = skip && !strings.HasPrefix(name+"/", project.StateDir+"/")
		never := entry.Name() == ".git" || strings.HasSuffix("/"+name, "/"+project.StateDir+"/runs")
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (never || skip && !ignored.Exclusions()):
			return fs.SkipDir
		case never || skip:
			return nil
		}
		return p.add(name)
	})
	if err != nil {
		return nil, schema.ConfigInvalid.Reason("the project cannot be sent: %v", err).
			Try("list in %s what the pods do not need", IgnoreFile)
	}
	return p, nil
}

func readIgnored(dir string) (*patternmatcher.PatternMatcher, error) {
	raw, err := os.ReadFile(filepath.Join(dir, IgnoreFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	patterns, err := ignorefile.ReadAll(bytes.NewReader(text.Decode(raw)))
	if err != nil {
		return nil, err
	}
	return patternmatcher.New(patterns)
}

// add lists a folder, a file or a link. A link to a file outside the project is sent as that file.
func (p *Upload) add(name string) error {
	file := filepath.Join(p.dir, name)
	info, err := os.Lstat(file)
	if err != nil {
		return err
	}
	link, _ := os.Readlink(file)
	if link != "" && (filepath.IsAbs(link) || !filepath.IsLocal(path.Join(path.Dir(name), link))) {
		if target, err := os.Stat(file); err == nil && target.Mode().IsRegular() {
			info = target
		}
	}
	h := &tar.Header{Name: name, Mode: int64(info.Mode().Perm())}
	switch {
	case info.IsDir():
		h.Typeflag = tar.TypeDir
	case info.Mode().IsRegular():
		h.Typeflag, h.Size = tar.TypeReg, info.Size()
		if p.Files, p.Size = p.Files+1, p.Size+h.Size; p.Size > maxProject {
			return fmt.Errorf("with %s it has more than %d MiB", name, maxProject>>20)
		}
	case link != "":
		h.Typeflag, h.Linkname = tar.TypeSymlink, link
	default:
		return nil
	}
	p.entries = append(p.entries, h)
	return nil
}

// Has reports whether the file or folder that an absolute path leads to is sent.
func (p *Upload) Has(file string) bool {
	listed := func(dir, file string) bool {
		name, err := filepath.Rel(dir, file)
		return err == nil && slices.ContainsFunc(p.entries, func(h *tar.Header) bool {
			return h.Name == filepath.ToSlash(name) && h.Typeflag != tar.TypeSymlink
		})
	}
	dir, _ := filepath.EvalSymlinks(p.dir)
	target, _ := filepath.EvalSymlinks(file)
	return listed(p.dir, file) || listed(dir, target)
}

// Pack reads the files once, so that every pod is sent the same bytes.
func (p *Upload) Pack(ctx context.Context) ([]byte, error) {
	var packed bytes.Buffer
	enc, err := zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest))
	if err != nil {
		return nil, err
	}
	archive := tar.NewWriter(enc)
	for _, h := range p.entries {
		if err := errors.Join(context.Cause(ctx), p.write(archive, h)); err != nil {
			return nil, errors.Join(fmt.Errorf("packing %s: %w", h.Name, err), enc.Close())
		}
	}
	err = errors.Join(archive.Close(), enc.Close())
	return packed.Bytes(), err
}

func (p *Upload) write(archive *tar.Writer, h *tar.Header) error {
	if err := archive.WriteHeader(h); err != nil || h.Typeflag != tar.TypeReg {
		return err
	}
	f, err := os.Open(filepath.Join(p.dir, h.Name))
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(archive, f)
	return errors.Join(err, archive.Flush())
}

// maxWindow bounds the memory that the compressed project can ask of a pod.
const maxWindow = 128 << 20

// unpack fills an empty folder, and fails unless the stream is whole.
func unpack(packed io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	plain, err := zstd.NewReader(packed, zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer plain.Close()
	var size int64
	for archive, begun := tar.NewReader(plain), false; ; begun = true {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) && begun {
			// The checksum comes after the last entry.
			_, err = io.Copy(io.Discard, plain)
			return err
		}
		if err != nil {
			return err
		}
		if h.Size > maxProject-size {
			return fmt.Errorf("with %s it has more than %d MiB", h.Name, maxProject>>20)
		}
		size += h.Size
		if err := unpackEntry(root, h, archive); err != nil {
			return err
		}
	}
}

func unpackEntry(root *os.Root, h *tar.Header, content io.Reader) (err error) {
	if err := root.MkdirAll(path.Dir(h.Name), 0o755); err != nil {
		return err
	}
	switch h.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(h.Linkname, h.Name)
	case tar.TypeDir:
		err = root.MkdirAll(h.Name, 0o755)
	default:
		var f *os.File
		if f, err = root.Create(h.Name); err == nil {
			_, err = io.Copy(f, content)
			err = errors.Join(err, f.Close())
		}
	}
	if err != nil {
		return err
	}
	return root.Chmod(h.Name, fs.FileMode(h.Mode).Perm())
}
