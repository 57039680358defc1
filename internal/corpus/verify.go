package corpus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/thesis/thesis/pkg/schema"
)

// DamageKind says what is wrong with a file.
type DamageKind string

// The kinds of damage. Unreadable is the host's refusal, and says nothing of the bytes.
const (
	Changed    DamageKind = "changed"
	Missing    DamageKind = "missing"
	Extra      DamageKind = "extra"
	Unreadable DamageKind = "unreadable"
)

// Damage is one way in which a bundle differs from its manifest.
type Damage struct {
	// Path is the file as stored, or "." for the bundle's folder.
	Path   string     `json:"path"`
	Kind   DamageKind `json:"harm"`
	Detail string     `json:"detail,omitempty"`
}

func (d Damage) String() string {
	text := d.Path + " is " + string(d.Kind)
	if d.Path == "." {
		text = "its folder is " + string(d.Kind)
	}
	if d.Detail != "" {
		text += ": " + d.Detail
	}
	return text
}

// Reason says that a run has this damage.
func (d Damage) Reason(run string) schema.Reason {
	return schema.EvidenceDamaged.Reason("%s is damaged: %s", run, d)
}

// damageOf explains an error in reading a file. It keeps nil.
func damageOf(name string, err error) *Damage {
	if err == nil {
		return nil
	}
	if errors.Is(err, fs.ErrNotExist) {
		return &Damage{name, Missing, ""}
	}
	if refusal, ok := errors.AsType[*fs.PathError](err); ok {
		return &Damage{name, Unreadable, refusal.Err.Error()}
	}
	return &Damage{name, Changed, err.Error()}
}

// copyChecked copies a file and compares it with its entry. It reads no more
// than a byte past the size that the entry gives.
func copyChecked(w io.Writer, dir string, want schema.ManifestEntry) *Damage {
	r, err := openPlain(filepath.Join(dir, want.Path))
	if err != nil {
		return damageOf(want.Path, err)
	}
	defer func() { _ = r.Close() }()
	sum, size, err := digest(io.TeeReader(io.LimitReader(r, want.Size+1), w))
	switch {
	case err != nil:
		return damageOf(want.Path, err)
	case size > want.Size:
		return &Damage{want.Path, Changed, fmt.Sprintf("it has more than the %d bytes that were sealed", want.Size)}
	case size < want.Size:
		return &Damage{want.Path, Changed, fmt.Sprintf("it has %d of the %d bytes that were sealed", size, want.Size)}
	case sum != want.SHA256:
		detail := fmt.Sprintf("its SHA-256 is %s…, not %s…", sum.Short(), want.SHA256.Short())
		return &Damage{want.Path, Changed, detail}
	}
	return nil
}

// Verify recomputes every digest, and looks for files that are not listed.
func (b *Bundle) Verify() []Damage { return b.verify(Thorough) }

// Depth says how closely a run is examined.
type Depth int

const (
	// Thorough reads every byte.
	Thorough Depth = iota
	// Quick takes compressed files on trust, so long as they are there.
	Quick
)

func (b *Bundle) verify(depth Depth) (damage []Damage) {
	present := map[string]bool{}
	err := walkFiles(b.Dir, func(rel string, _ fs.DirEntry) error {
		if _, listed := b.stored(rel); listed {
			present[rel] = true
		} else if rel != schema.ManifestFile {
			damage = append(damage, Damage{rel, Extra, "the manifest does not list it"})
		}
		return nil
	})
	if err != nil {
		return []Damage{{".", Unreadable, err.Error()}}
	}
	for _, f := range b.Manifest.Files {
		switch {
		case !present[f.Path] && !f.Removed:
			damage = append(damage, Damage{f.Path, Missing, ""})
		case !present[f.Path], depth == Quick && strings.HasSuffix(f.Path, packedSuffix):
		default:
			if d := copyChecked(io.Discard, b.Dir, f); d != nil {
				damage = append(damage, *d)
			}
		}
	}
	return sortDamage(damage)
}

// sortDamage sorts by path, but puts extra files last: a run's damage is named
// by its first, and a stray file must not stand for a lost one.
func sortDamage(damage []Damage) []Damage {
	rank := map[DamageKind]int{Extra: 1}
	slices.SortFunc(damage, func(a, b Damage) int {
		return cmp.Or(rank[a.Kind]-rank[b.Kind], strings.Compare(a.Path, b.Path))
	})
	return damage
}

// Examine verifies a run that is not in the trash: its files against its
// manifest, and the manifest against its id and its row in the journal. The
// bundle is nil if it is too damaged to open.
func (c *Corpus) Examine(e Entry, depth Depth) (*Bundle, []Damage) {
	b, d := c.open(e.ID)
	switch {
	case d == nil:
	case b.Manifest.Files == nil || d.Path == ".":
		return nil, []Damage{*d}
	default:
		damage := b.verify(depth)
		if !slices.ContainsFunc(damage, func(seen Damage) bool { return seen.Path == d.Path }) {
			damage = append(damage, *d)
		}
		return nil, sortDamage(damage)
	}
	damage := b.verify(depth)
	if e.Summary != nil && !reflect.DeepEqual(e.Summary, b.row().Summary) {
		const detail = "its row for this run differs from the bundle; delete that line"
		damage = append(damage, Damage{"../" + journalFile, Changed, detail})
	}
	return b, sortDamage(damage)
}

// ExamineAll examines runs on every core, and calls found for each, from several
// goroutines at once.
func (c *Corpus) ExamineAll(
	ctx context.Context, runs []Entry, depth Depth, found func(i int, b *Bundle, damage []Damage),
) error {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(runs) && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				b, damage := c.Examine(runs[i], depth)
				found(i, b, damage)
			}
		})
	}
	workers.Wait()
	return context.Cause(ctx)
}

// open loads the bundle at a path under the runs folder, and checks that the
// folder has the bundle's name. The bundle is partial if there is damage.
func (c *Corpus) open(elem ...string) (*Bundle, *Damage) {
	b := &Bundle{ID: elem[len(elem)-1], Dir: c.path(elem...)}
	if d := damageOf(".", realDir(b.Dir)); d != nil {
		return b, d
	}
	if d := b.load(); d != nil {
		return b, d
	}
	if b.Verdict.Run != b.ID {
		return b, &Damage{".", Changed, "it holds the bundle of " + b.Verdict.Run}
	}
	return b, nil
}
