package engine

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/patternmatcher"
	"github.com/moby/patternmatcher/ignorefile"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
)

const (
	// stateDir holds the evidence, which changes with every run and may be huge.
	stateDir   = ".prothesis"
	ignoreName = ".dockerignore"
)

// buildContext is the files that a build may see.
type buildContext struct {
	dir        string
	dockerfile []byte
	// dockerfileName is where the archive has it, wherever the user does.
	dockerfileName string
	ignored        *patternmatcher.PatternMatcher
}

func openContext(b system.Build) (c *buildContext, err error) {
	c = &buildContext{dockerfile: []byte(b.Inline), dockerfileName: ".thesis.Dockerfile"}
	if c.dir, err = filepath.EvalSymlinks(b.Context); err != nil {
		return nil, fmt.Errorf("the build context is missing: %w", err)
	}
	ignoreFiles := []string{filepath.Join(c.dir, ignoreName)}
	if b.Dockerfile != "" {
		if c.dockerfile, err = readText(b.Dockerfile); err != nil {
			return nil, fmt.Errorf("reading the Dockerfile: %w", err)
		}
		ignoreFiles = slices.Insert(ignoreFiles, 0, b.Dockerfile+ignoreName)
	}
	for _, path := range ignoreFiles {
		if c.ignored, err = readIgnored(path); !errors.Is(err, fs.ErrNotExist) {
			return c, err
		}
	}
	c.ignored, err = patternmatcher.New(nil)
	return c, err
}

// readText reads UTF-8, or UTF-16 with a byte order mark, as PowerShell writes it, with any line ends.
func readText(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	// Beside an LF a CR stays, as it does in a here-document that Docker builds.
	if decoded := text.Decode(raw); bytes.Contains(decoded, []byte("\n")) {
		return decoded, err
	}
	return []byte(text.DecodeLines(raw)), err
}

func readIgnored(path string) (*patternmatcher.PatternMatcher, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var matcher *patternmatcher.PatternMatcher
	patterns, err := ignorefile.ReadAll(bytes.NewReader(text))
	if err == nil {
		matcher, err = patternmatcher.New(patterns)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return matcher, nil
}

func (c *buildContext) pack(w *tar.Writer) error {
	// The engine drops these two from what COPY sees, since the second lists them both.
	for name, text := range map[string][]byte{c.dockerfileName: c.dockerfile, ignoreName: []byte(c.dockerfileName + "\n" + ignoreName)} {
		if err := w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))}); err != nil {
			return err
		}
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	return filepath.WalkDir(c.dir, func(path string, entry fs.DirEntry, err error) error {
		name := filepath.ToSlash(strings.TrimLeft(path[len(c.dir):], string(filepath.Separator)))
		if err != nil || name == "" || name == ignoreName {
			return err
		}
		ignored, err := c.ignored.MatchesOrParentMatches(name)
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (entry.Name() == stateDir || ignored && !c.excepts(name)):
			return filepath.SkipDir
		case ignored:
			return nil
		}
		return addEntry(w, name, path)
	})
}

// excepts reports whether a "!" pattern may bring back something in an ignored folder.
func (c *buildContext) excepts(dir string) bool {
	return slices.ContainsFunc(c.ignored.Patterns(), func(p *patternmatcher.Pattern) bool {
		fixed, wild := filepath.ToSlash(p.String()), false
		if i := strings.IndexAny(fixed, `*?[\`); i >= 0 {
			fixed, wild = fixed[:i], true
		}
		return p.Exclusion() && (strings.HasPrefix(fixed, dir+"/") || wild && strings.HasPrefix(dir+"/", fixed))
	})
}

func addEntry(w *tar.Writer, name, path string) error {
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
		return err
	}
	link, _ := os.Readlink(path)
	header, err := tar.FileInfoHeader(info, link)
	if err != nil {
		return err
	}
	header.Name, header.Uid, header.Gid, header.Uname, header.Gname = name, 0, 0, "", ""
	if header.Typeflag != tar.TypeReg {
		return w.WriteHeader(header)
	}
	return addFile(w, header, path)
}

func addFile(w *tar.Writer, header *tar.Header, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := w.WriteHeader(header); err != nil {
		return err
	}
	if _, err = io.CopyN(w, file, header.Size); errors.Is(err, io.EOF) {
		return &os.PathError{Op: "read", Path: path, Err: errors.New("it shrank while being read")}
	}
	return err
}

// archive is a tar stream. Close returns once its writer has.
type archive struct {
	*io.PipeReader
	done chan struct{}
}

func pipe(pack func(*tar.Writer) error) archive {
	r, w := io.Pipe()
	a := archive{r, make(chan struct{})}
	go func() {
		defer close(a.done)
		files := tar.NewWriter(w)
		err := pack(files)
		if err == nil {
			err = files.Close()
		}
		_ = w.CloseWithError(err)
	}()
	return a
}

func (a archive) Close() error {
	err := a.PipeReader.Close()
	<-a.done
	return err
}
