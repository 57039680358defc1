package corpus

import (
	"io"
	"os"
	"path/filepath"

	"github.com/thesis/thesis/pkg/schema"
)

// Arrival says what an import did.
type Arrival string

// The arrivals. A run is Repaired if the copy that was here was damaged or slim.
const (
	Added    Arrival = "added"
	Present  Arrival = "present"
	Restored Arrival = "restored"
	Repaired Arrival = "repaired"
)

// Import adds an exported run to the corpus once Extract has verified it. A run
// that is already here and whole is left alone, and no run is counted twice.
func (o *Owner) Import(r io.Reader, limit Size) (id string, arrival Arrival, err error) {
	// There is one Owner, so whatever has this name is a dead import's.
	stage := o.path(scratchDir, "import")
	if err := os.RemoveAll(stage); err != nil {
		return "", "", failed("importing", err)
	}
	defer func() { _ = os.RemoveAll(stage) }()
	b, err := Extract(r, stage, limit)
	if err != nil {
		return "", "", err
	}
	arrival, err = o.admit(b)
	return b.ID, arrival, failed("importing "+b.ID, err)
}

func (o *Owner) admit(b *Bundle) (Arrival, error) {
	arrival := Present
	if !exists(o.path(b.ID)) {
		if !exists(o.path(trashDir, b.ID)) {
			_, err := o.publish(b.Dir, b.row())
			return Added, err
		}
		if err := o.restore(Restoration{ID: b.ID, Run: true}); err != nil {
			return "", err
		}
		arrival = Restored
	}
	here, d := o.open(b.ID)
	switch {
	case d == nil && here.Manifest.BundleSHA != b.Manifest.BundleSHA:
		return "", schema.ConfigInvalid.Reason("a different run here has the same id").Try("import it into another project")
	case d != nil || len(here.Verify()) > 0:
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
	return arrival, nil
}
