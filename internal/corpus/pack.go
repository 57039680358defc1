package corpus

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/thesis/thesis/pkg/schema"
)

const (
	packedSuffix = ".zst"
	// maxWindow bounds the memory that a compressed file can ask of its reader.
	maxWindow = 128 << 20
)

// packable reports whether a file of this name is stored compressed.
func packable(name string) bool {
	ext := path.Ext(name)
	return ext == ".jsonl" || ext == ".log" || ext == ".out"
}

// The options are constant and valid, so neither constructor can fail.
var (
	encoders = sync.Pool{New: func() any {
		enc, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBetterCompression), zstd.WithEncoderConcurrency(1),
			zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
		return enc
	}}
	decoders = sync.Pool{New: func() any {
		dec, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		return dec
	}}
)

// packTree replaces each packable file under dir by its compressed form.
func packTree(dir string) error {
	return walkFiles(dir, func(rel string, entry fs.DirEntry) error {
		if !packable(rel) || !entry.Type().IsRegular() {
			return nil
		}
		return packFile(filepath.Join(dir, rel))
	})
}

// packFile removes the plain file last, so where both exist the plain one is whole.
func packFile(name string) error {
	in, err := os.Open(name)
	if err != nil {
		return err
	}
	out, err := openRegular(name+packedSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return errors.Join(err, in.Close())
	}
	err = compress(out, func(w io.Writer) error {
		_, err := io.Copy(w, in)
		return err
	})
	if err := errors.Join(err, out.Sync(), out.Close(), in.Close()); err != nil {
		_ = os.Remove(out.Name())
		return err
	}
	return os.Remove(name)
}

// compress sends what write writes to out, as one zstd frame.
func compress(out io.Writer, write func(io.Writer) error) error {
	enc := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(enc)
	enc.Reset(out)
	if err := write(enc); err != nil {
		return err
	}
	return enc.Close()
}

// openPlain opens a stored file, and undoes its compression.
func openPlain(name string) (io.ReadCloser, error) {
	f, err := openRegular(name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	if !strings.HasSuffix(name, packedSuffix) {
		return f, nil
	}
	return decompress(f)
}

// decompress takes over f, which holds zstd.
func decompress(f io.ReadCloser) (io.ReadCloser, error) {
	dec := decoders.Get().(*zstd.Decoder)
	if err := dec.Reset(f); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &unpacker{dec, f}, nil
}

type unpacker struct {
	dec  *zstd.Decoder
	file io.Closer
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.dec == nil {
		return 0, fs.ErrClosed
	}
	return u.dec.Read(p)
}

func (u *unpacker) Close() error {
	if u.dec != nil && u.dec.Reset(nil) == nil {
		decoders.Put(u.dec)
	}
	u.dec = nil
	return u.file.Close()
}

// measure returns the manifest's entry for a file of the bundle in dir.
func measure(dir, rel string) (schema.ManifestEntry, error) {
	entry := schema.ManifestEntry{Path: rel}
	r, err := openPlain(filepath.Join(dir, rel))
	if err != nil {
		return entry, err
	}
	entry.SHA256, entry.Size, err = digest(r)
	return entry, errors.Join(err, r.Close())
}

var buffers = sync.Pool{New: func() any { return new([32 << 10]byte) }}

// digest is schema.SumReader with a reused buffer: a corpus has many small files.
func digest(r io.Reader) (schema.Digest, int64, error) {
	buf := buffers.Get().(*[32 << 10]byte)
	defer buffers.Put(buf)
	h := sha256.New()
	n, err := io.CopyBuffer(h, r, buf[:])
	return schema.Digest(h.Sum(nil)), n, err
}
