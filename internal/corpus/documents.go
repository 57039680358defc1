package corpus

import (
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// documents are the files of a bundle that are decoded whole, in memory.
var documents = []string{
	schema.ManifestFile, schema.RunFile, schema.VerdictFile, schema.LockFile, schema.WorldFile, schema.ResultFile,
}

func isDocument(stored string) bool {
	return slices.Contains(documents, strings.TrimSuffix(path.Base(stored), packedSuffix))
}

// documentLimit grows with a limit that is above the default, so that any real run can be imported.
func (x *extraction) documentLimit() int64 { return max(64<<20, int64(x.limit)/64) }

// checkSize refuses a document by the size that it is said to have.
func (x *extraction) checkSize(name string, size int64) error {
	if !isDocument(name) || size <= x.documentLimit() {
		return nil
	}
	return pastLimit("the archive's %.200q has %d bytes, and the limit for a document is %d MiB",
		name, size, x.documentLimit()>>20)
}

// checkItems refuses a document that would take far more memory than its bytes.
// One that cannot be read is left to Verify.
func (x *extraction) checkItems(name string) error {
	if !isDocument(name) {
		return nil
	}
	r, err := openPlain(filepath.Join(x.bundle.Dir, name))
	if err != nil {
		return nil
	}
	defer func() { _ = r.Close() }()
	if excess := text.JSONExcess(io.LimitReader(r, x.documentLimit()), x.documentLimit()/64); excess != "" {
		return pastLimit("the archive's %.200q is refused: %s", name, excess)
	}
	return nil
}

func pastLimit(format string, args ...any) error {
	return schema.ConfigInvalid.Reason(format, args...).Try("if you trust it, raise --max-size")
}
