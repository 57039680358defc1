package corpus

import (
	"context"
	"io"
	"path/filepath"

	"github.com/thesis/thesis/pkg/schema"
)

// ImportResult says what an import did.
type ImportResult string

// The results of an import. A run is Repaired if the copy that was here was damaged or slim.
const (
	Added    ImportResult = "added"
	Present  ImportResult = "present"
	Restored ImportResult = "restored"
	Repaired ImportResult = "repaired"
)

// Import adds an exported run to the corpus once Extract has verified it. A run
// that is already here and whole is left alone, and no run is counted twice. It
// becomes the Owner only after reading r, which may be slow, or fed by an export.
func (c *Corpus) Import(
	ctx context.Context, r io.Reader, limit Size, waiting func(what string),
) (id string, result ImportResult, err error) {
	if err := c.prepare(); err != nil {
		return "", "", failed("importing", err)
	}
	cl, err := c.newClaim()
	if err != nil {
		return "", "", failed("importing", err)
	}
	defer cl.release()
	b, err := Extract(r, filepath.Join(cl.scratch(), "import"), limit)
	if err != nil {
		return "", "", err
	}
	o, err := c.Own(ctx, waiting)
	if err != nil {
		return "", "", err
	}
	defer o.Release()
	result, err = o.addImported(b)
	return b.ID, result, failed("importing "+b.ID, err)
}

func (o *Owner) addImported(b *Bundle) (ImportResult, error) {
	result := Present
	if !exists(o.path(b.ID)) {
		if !exists(o.path(trashDir, b.ID)) {
			_, err := o.publish(b.Dir, b.row())
			return Added, err
		}
		if err := o.restore(Restoration{ID: b.ID, Run: true}); err != nil {
			return "", err
		}
		result = Restored
	}
	here, d := o.open(b.ID)
	switch {
	case d == nil && here.Manifest.BundleSHA != b.Manifest.BundleSHA:
		return "", schema.ConfigInvalid.Reason("a different run here has the same id").
			Try("import it into another project")
	case d != nil || len(here.Verify()) > 0:
		for _, f := range b.Manifest.Files {
			if f.Removed && copyChecked(io.Discard, here.Dir, f) == nil {
				const lossy = "the archive is slim, and would replace a damaged copy whose %s is sound"
				return "", schema.EvidenceRemoved.Reason(lossy, f.Path).
					Try("import a whole copy, or first move %s elsewhere", here.Dir)
			}
		}
		if err := o.discard(o.path(b.ID)); err != nil {
			return "", err
		}
		_, err := o.publish(b.Dir, b.row())
		return Repaired, err
	case here.Slim() && !b.Slim():
		from, err := filepath.Rel(o.dir, b.Dir)
		if err != nil {
			return "", err
		}
		return Repaired, o.fill(b.ID, from)
	}
	return result, nil
}
