package corpus

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// maxDocument bounds a file that is read into memory to open a bundle.
const maxDocument = 256 << 20

// Bundle is a sealed run, open for reading. It hands out no byte that differs
// from its manifest. Files are named as the runner wrote them, with forward
// slashes and without .zst: "world-0001/history.jsonl".
type Bundle struct {
	ID       string
	Dir      string
	Manifest schema.Manifest
	Run      schema.Run
	// Verdict has its Run filled in.
	Verdict schema.RunVerdict
}

func (b *Bundle) load() *Damage {
	if d := b.loadManifest(); d != nil {
		return d
	}
	if d := b.loadDoc(schema.RunFile, schema.RunSchema, &b.Run); d != nil {
		return d
	}
	if d := b.loadDoc(schema.VerdictFile, schema.VerdictSchema, &b.Verdict); d != nil {
		return d
	}
	b.Verdict.Run = runID(b.Run.Started, b.Manifest.BundleSHA)
	return nil
}

func (b *Bundle) loadManifest() *Damage {
	data, err := readDocument(filepath.Join(b.Dir, schema.ManifestFile))
	if err == nil {
		b.Manifest, err = parseManifest(data)
	}
	return damageOf(schema.ManifestFile, err)
}

// readDocument refuses a file that is too large before it reads any of it.
func readDocument(path string) ([]byte, error) {
	f, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxDocument {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", info.Size(), maxDocument)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(f, data)
	return data, err
}

func parseManifest(data []byte) (schema.Manifest, error) {
	var m schema.Manifest
	if err := schema.Decode(data, schema.ManifestSchema, &m); err != nil {
		return schema.Manifest{}, err
	}
	for i, f := range m.Files {
		switch {
		case !safePath(f.Path) || f.Path == schema.ManifestFile || f.Size < 0 || f.Size > schema.MaxInt:
			return schema.Manifest{}, fmt.Errorf("it lists %.200q, which cannot be a file of a bundle", f.Path)
		case i > 0 && m.Files[i-1].Path >= f.Path:
			return schema.Manifest{}, fmt.Errorf("it lists %.200q out of order", f.Path)
		case f.Removed && !slimmable(f.Path):
			return schema.Manifest{}, fmt.Errorf("it marks %.200q removed, which is no log or history", f.Path)
		}
	}
	if schema.BundleSHA(m.Files) != m.BundleSHA {
		return schema.Manifest{}, errors.New("its entries do not add up to its bundle_sha")
	}
	return m, nil
}

// safePath reports whether a path stays inside a folder on every platform.
func safePath(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.ContainsAny(name, "\\\x00") && filepath.IsLocal(name)
}

// slimmable reports whether a stored path is a history, a node's log or the
// logs' index.
func slimmable(name string) bool {
	_, inWorld, _ := strings.Cut(strings.TrimSuffix(name, packedSuffix), "/")
	return inWorld == schema.HistoryFile || inWorld == schema.LogTimesFile || strings.HasPrefix(inWorld, schema.LogsDir+"/")
}

func (b *Bundle) loadDoc(name, version string, v any) *Damage {
	entry, ok := b.entry(name)
	switch {
	case !ok:
		return &Damage{name, Missing, "the manifest does not list it"}
	case entry.Size > maxDocument:
		return &Damage{name, Changed, fmt.Sprintf("the manifest gives it %d bytes, and the limit is %d", entry.Size, maxDocument)}
	}
	var data bytes.Buffer
	if d := copyChecked(&data, b.Dir, entry); d != nil {
		return d
	}
	return damageOf(name, schema.Decode(data.Bytes(), version, v))
}

// entry finds a file by its plain or its stored name.
func (b *Bundle) entry(name string) (schema.ManifestEntry, bool) {
	if entry, ok := b.stored(name); ok {
		return entry, true
	}
	return b.stored(name + packedSuffix)
}

func (b *Bundle) stored(name string) (schema.ManifestEntry, bool) {
	i, ok := slices.BinarySearchFunc(b.Manifest.Files, name, func(f schema.ManifestEntry, name string) int {
		return strings.Compare(f.Path, name)
	})
	if !ok {
		return schema.ManifestEntry{}, false
	}
	return b.Manifest.Files[i], true
}

// Files lists the files under a folder of the bundle, or all of them for "".
// Those that slimming removed are listed too.
func (b *Bundle) Files(dir string) []string {
	var names []string
	for _, f := range b.Manifest.Files {
		if dir == "" || strings.HasPrefix(f.Path, dir+"/") {
			names = append(names, strings.TrimSuffix(f.Path, packedSuffix))
		}
	}
	return names
}

// Slim reports whether the bundle's logs and histories were removed.
func (b *Bundle) Slim() bool {
	return slices.ContainsFunc(b.Manifest.Files, func(f schema.ManifestEntry) bool { return f.Removed })
}

// Copy writes a file's uncompressed bytes to w, which must be discarded if it
// fails. The error wraps fs.ErrNotExist for a file that the bundle never had,
// and is a Reason with EvidenceRemoved or EvidenceDamaged for one that it lost.
func (b *Bundle) Copy(w io.Writer, name string) error {
	entry, ok := b.entry(name)
	switch {
	case !ok:
		return fmt.Errorf("%s has no %s: %w", b.ID, name, fs.ErrNotExist)
	case entry.Removed:
		return schema.EvidenceRemoved.Reason("%s/%s was removed by prune --slim", b.ID, name).
			Try("run `thesis restore %s` if the trash has not been swept, or import a whole copy", b.ID)
	}
	out := &errorKeeper{w: w}
	switch d := copyChecked(out, b.Dir, entry); {
	case d == nil:
		return nil
	case out.err != nil:
		return failed("copying "+name, out.err)
	case !exists(b.Dir):
		return schema.EvidenceRemoved.Reason("%s was pruned while it was being read", b.ID)
	default:
		return d.Reason(b.ID)
	}
}

// errorKeeper tells a writer's failure from that of the file being read.
type errorKeeper struct {
	w   io.Writer
	err error
}

func (k *errorKeeper) Write(p []byte) (n int, _ error) {
	n, k.err = k.w.Write(p)
	return n, k.err
}

// ReadFile returns a file's uncompressed bytes, with the errors of Copy.
func (b *Bundle) ReadFile(name string) ([]byte, error) {
	var data bytes.Buffer
	if err := b.Copy(&data, name); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

// Open streams a file's uncompressed bytes, with the errors of Copy. It checks
// the whole file first, so a caller may stop reading anywhere.
func (b *Bundle) Open(name string) (io.ReadCloser, error) {
	if err := b.Copy(io.Discard, name); err != nil {
		return nil, err
	}
	entry, _ := b.entry(name)
	r, err := openPlain(filepath.Join(b.Dir, entry.Path))
	return r, failed("reading "+name, err)
}

// Plan returns the world.thesis of a world, such as "world-0001".
func (b *Bundle) Plan(world string) (plan schema.World, err error) {
	if d := b.loadDoc(path.Join(world, schema.WorldFile), schema.WorldSchema, &plan); d != nil {
		err = d.Reason(b.ID)
	}
	return plan, err
}

// Result returns the result.json of a world. The error wraps fs.ErrNotExist if
// the run ended before the world was judged.
func (b *Bundle) Result(world string) (result schema.Result, err error) {
	name := path.Join(world, schema.ResultFile)
	if _, ok := b.entry(name); !ok {
		return result, fmt.Errorf("%s has no %s: %w", b.ID, name, fs.ErrNotExist)
	}
	if d := b.loadDoc(name, schema.ResultSchema, &result); d != nil {
		err = d.Reason(b.ID)
	}
	return result, err
}

// Unpack writes a world's files into dest as the runner wrote them: uncompressed,
// with history.jsonl directly under dest.
func (b *Bundle) Unpack(world, dest string) error {
	for _, name := range b.Files(world) {
		target := filepath.Join(dest, strings.TrimPrefix(name, world+"/"))
		f, err := create(target)
		if err != nil {
			return failed("unpacking "+name, err)
		}
		if err := errors.Join(b.Copy(f, name), f.Close()); err != nil {
			return failed("unpacking "+world, err)
		}
	}
	return nil
}

// create makes a new file, and the folders above it.
func create(name string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func (b *Bundle) row() schema.JournalRow { return sealedRow(b.Run, b.Verdict, b.Manifest.BundleSHA) }
