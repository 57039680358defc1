package cache

import (
	"archive/tar"
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// archive is a layer that is to be read.
type archive struct {
	// packed is the digest of its bytes, if that is known, and diff that of the tar in them.
	packed, diff digest.Digest
	// files is a folder for the content of each entry that has some, named by the entry's number. If it is
	// empty, the archive is only checked.
	files string
	// copy, unless empty, is a file for its bytes, which is made only if they are compressed.
	copy   string
	budget *budget
}

// sourceError is a failure to get a layer's bytes, as against a fault in them or in the cache.
type sourceError struct{ error }

func (e sourceError) Unwrap() error { return e.error }

func isOfSource(err error) bool {
	_, is := errors.AsType[sourceError](err)
	return is
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// read returns the entries only if both digests are right. It closes source. Getting, decompressing and writing
// go on side by side.
func (a archive) read(ctx context.Context, source io.ReadCloser) (_ []entry, err error) {
	packed := digest.Canonical.Digester()
	if a.packed != "" {
		packed = a.packed.Algorithm().Digester()
	}
	fetched := readAhead(ctx, io.TeeReader(readerFunc(func(p []byte) (int, error) {
		n, err := source.Read(p)
		if err != nil && err != io.EOF { // A wrapped EOF is a connection that broke.
			err = sourceError{err}
		}
		return n, err
	}), packed.Hash()))
	defer fetched.Close()
	defer source.Close()

	entries, err := a.decompress(ctx, fetched)
	if err != nil && !isDamage(err) {
		return nil, err
	}
	// Damage is best explained by the digest, which needs the rest.
	if _, err := io.CopyN(io.Discard, fetched, a.budget.most.bytes); err != io.EOF { //nolint:errorlint // As above.
		if err == nil {
			err = damaged("it goes on long after its archive has ended")
		}
		return nil, err
	}
	if got := packed.Digest(); a.packed != "" && got != a.packed {
		return nil, damaged("it has the wrong digest: %s, where %s was expected", got, a.packed)
	}
	return entries, err
}

func (a archive) decompress(ctx context.Context, packed io.Reader) (_ []entry, err error) {
	buffered := bufio.NewReaderSize(packed, chunkSize)
	head, _ := buffered.Peek(4) // The next read meets the error again.
	isGzip := bytes.HasPrefix(head, []byte("\x1f\x8b\x08"))
	// Zstandard may begin with a frame that is to be skipped.
	isZstd := string(head) == "\x28\xb5\x2f\xfd" ||
		len(head) == 4 && head[0]>>4 == 5 && string(head[1:]) == "\x2a\x4d\x18"
	plain := io.Reader(buffered)
	if a.copy != "" && (isGzip || isZstd) {
		file, err := os.Create(a.copy)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		defer startWriting(file)
		plain = bufio.NewReaderSize(io.TeeReader(buffered, file), chunkSize)
	}
	switch {
	case isGzip:
		if plain, err = gzip.NewReader(plain); err != nil {
			return nil, unreadable(err)
		}
	case isZstd:
		decoder, err := zstd.NewReader(plain, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		defer decoder.Close()
		plain = decoder
	}
	ahead := readAhead(ctx, plain)
	defer ahead.Close()
	return a.extract(ahead)
}

func (a archive) extract(plain io.Reader) (entries []entry, err error) {
	diff := a.diff.Algorithm().Digester()
	counted := readerFunc(func(p []byte) (int, error) {
		n, err := plain.Read(p)
		diff.Hash().Write(p[:n])
		if err := a.budget.read(n); err != nil {
			return 0, err
		}
		return n, err
	})
	files, buffer := tar.NewReader(counted), make([]byte, chunkSize)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !errors.Is(err, tar.ErrInsecurePath) {
			return nil, unreadable(err)
		}
		if header.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		e, err := entryOf(header)
		if err == nil {
			err = a.budget.spend(&e)
		}
		if err == nil && e.Size > 0 && a.files != "" {
			err = writeContent(filepath.Join(a.files, strconv.Itoa(len(entries))), files, e.Size, buffer)
		}
		if err != nil {
			return nil, inEntry(e, err)
		}
		entries = append(entries, e)
	}
	if _, err := io.Copy(io.Discard, counted); err != nil {
		return nil, unreadable(err)
	}
	if got := diff.Digest(); got != a.diff {
		return nil, damaged("its content has the wrong digest: %s, where the image's configuration has the diff_id %s",
			got, a.diff)
	}
	return entries, nil
}

var zeros [chunkSize]byte

// writeContent leaves a hole for each chunk of zeros, so that a sparse file stays one.
func writeContent(path string, content io.Reader, size int64, buffer []byte) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	for at := int64(0); at < size; {
		chunk := buffer[:min(int64(len(buffer)), size-at)]
		if _, err := io.ReadFull(content, chunk); err != nil {
			return unreadable(err)
		}
		if last := at+int64(len(chunk)) == size; last || !bytes.Equal(chunk, zeros[:len(chunk)]) {
			if _, err := file.WriteAt(chunk, at); err != nil {
				return err
			}
		}
		at += int64(len(chunk))
	}
	if size > chunkSize {
		startWriting(file)
	}
	return nil
}

// unreadable blames the layer for an error of a decoder, unless the decoder only passed it on.
func unreadable(err error) error {
	_, ofDisk := errors.AsType[*os.PathError](err)
	_, explained := errors.AsType[schema.Reason](err)
	if isOfSource(err) || ofDisk || explained {
		return err
	}
	return damaged("it is not a whole tar archive, plain or compressed with gzip or zstd: %v", err)
}

func inEntry(e entry, err error) error {
	return fmt.Errorf("entry %q: %w", text.Clip(e.Name, 200), err)
}
