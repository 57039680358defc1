package corpus

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

// operation is something that must survive being stopped anywhere. It starts
// from two passing runs of one world each, a and b, and an export of a.
type operation struct {
	prepare func(t *testing.T, c *Corpus)
	do      func(c *Corpus) error
	// deletes says that a run may end up in no place.
	deletes bool
	// adds says that it may add a run of one world.
	adds bool
	// needsRoom says that it cannot succeed on a full disk.
	needsRoom bool
	// end is where a is once it is done.
	end Place
}

func pruneAll(slim bool) func(*Corpus) error {
	return func(c *Corpus) error {
		_, err := prune(c, Policy{Keep: new(0), Slim: slim})
		return err
	}
}

func steps(all ...func(*Corpus) error) func(*testing.T, *Corpus) {
	return func(t *testing.T, c *Corpus) {
		for _, step := range all {
			require.NoError(t, step(c))
		}
	}
}

func importA(c *Corpus) error {
	archive, err := os.ReadFile(filepath.Join(c.project, "a.tar.zst"))
	if err == nil {
		_, err = importBytes(c, archive)
	}
	return err
}

func restoreA(c *Corpus) error {
	id, err := os.ReadFile(filepath.Join(c.project, "a"))
	if err != nil {
		return err
	}
	return restore(c, string(id))
}

func loseJournal(c *Corpus) error { return os.Remove(c.path(journalFile)) }

var operations = map[string]operation{
	"seal":           {prepare: steps(), do: runOne, adds: true, needsRoom: true, end: Stored},
	"clean":          {prepare: steps(abandon), do: clean, adds: true, needsRoom: true, end: Stored},
	"import":         {prepare: steps(pruneAll(false), sweep), do: importA, deletes: true, needsRoom: true, end: Stored},
	"import on slim": {prepare: steps(pruneAll(true)), do: importA, needsRoom: true, end: Stored},
	"prune":          {prepare: steps(), do: pruneAll(false), end: Trashed},
	"slim":           {prepare: steps(), do: pruneAll(true), needsRoom: true, end: Stored},
	"restore":        {prepare: steps(pruneAll(true), pruneAll(false)), do: restoreA, needsRoom: true, end: Stored},
	"sweep":          {prepare: steps(pruneAll(true), pruneAll(false)), do: sweep, deletes: true, end: Swept},
	"sweep, no rows": {prepare: steps(pruneAll(false), loseJournal), do: sweep, deletes: true, needsRoom: true, end: Swept},
}

// scene is a project that is ready for an operation.
type scene struct {
	operation
	template string
	a, b     string
}

func stage(t *testing.T, op operation) scene {
	t.Helper()
	c := Open(t.TempDir())
	s := scene{op, c.project, seal(t, c, sample{worlds: "P"}), seal(t, c, sample{worlds: "P"})}
	put(t, filepath.Join(c.project, "a"), s.a)
	put(t, filepath.Join(c.project, "a.tar.zst"), string(export(t, c, s.a)))
	op.prepare(t, c)
	return s
}

func (s scene) copyTo(t *testing.T, dir string) *Corpus {
	t.Helper()
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.CopyFS(dir, os.DirFS(s.template)))
	return Open(dir)
}

// places lists the folders that hold a run, and what is wrong with each.
func places(c *Corpus, id string) (found []string, damage []Damage) {
	for _, dir := range []string{"", trashDir} {
		if !exists(c.path(dir, id)) {
			continue
		}
		found = append(found, filepath.Join(dir, id))
		b, d := c.open(dir, id)
		if d != nil {
			return found, []Damage{*d}
		}
		damage = append(damage, b.Verify()...)
	}
	return found, damage
}

// check holds a stopped operation to the contract, then has it finished.
func (s scene) check(t *testing.T, c *Corpus) {
	t.Helper()
	s.requireNothingLost(t, c)
	require.NoError(t, clean(c))
	require.Empty(t, names(t, c.path(liveDir)))
	require.Empty(t, names(t, c.path(scratchDir)))
	require.False(t, slices.ContainsFunc(names(t, c.path(locksDir)), attemptPattern.MatchString))
	s.requireNothingLost(t, c)
	require.NoError(t, s.do(c), "the next command")
	require.Equal(t, s.end, entry(t, c, s.a).Place)
	if s.end == Swept {
		require.Empty(t, names(t, c.path(trashDir)))
		require.Len(t, index(t, c).Trials(), 2)
		return
	}
	require.NoError(t, restoreA(c))
	requireWhole(t, c, s.a)
}

func (s scene) requireNothingLost(t *testing.T, c *Corpus) {
	t.Helper()
	x := index(t, c)
	if trials := len(x.Trials()); trials != 2 {
		require.True(t, s.adds && trials == 3, "%d trials are counted", trials)
	}
	for _, e := range x.Runs {
		found, damage := places(c, e.ID)
		require.Empty(t, damage)
		if e.Place == Swept && s.deletes {
			require.Empty(t, found)
			continue
		}
		require.Len(t, found, 1, "%s is %s", e.ID, e.Place)
		require.NoDirExists(t, c.path(liveDir, e.Attempt))
		if b, _ := c.open(filepath.Dir(found[0]), e.ID); !s.deletes {
			require.True(t, b.canFill(c.path(trashDir, e.ID+slimSuffix)), "a slimmed file is in neither place")
		}
	}
}

func TestKilledAtEveryStep(t *testing.T) {
	for name, op := range operations {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, dir := stage(t, op), t.TempDir()
			step, stride := 1, 1
			if testing.Short() {
				stride = 5
			}
			for ; ; step += stride {
				c := s.copyTo(t, dir)
				killed := killAt(t, c, name, step)
				if s.check(t, c); !killed {
					break
				}
			}
			require.Greater(t, step, 5)
			t.Logf("killed %d times", (step-1)/stride)
		})
	}
}

// The control: the checks above notice a run that is half deleted, or in two places.
func TestPlacesSeesABrokenRun(t *testing.T) {
	c := Open(t.TempDir())
	id := seal(t, c, sample{worlds: "P"})
	require.NoError(t, os.CopyFS(c.path(trashDir, id), os.DirFS(c.path(id))))
	require.NoError(t, os.RemoveAll(c.path(trashDir, id, "world-0001", "logs")))
	found, damage := places(c, id)
	require.Len(t, found, 2)
	require.Len(t, damage, 1)
}

// Each operation is tried on a real file system with no free page, then with
// one, and so on until it has room.
func TestOnAFullDisk(t *testing.T) {
	if !testenv.Inside(t) {
		return
	}
	disk, page := t.TempDir(), int64(os.Getpagesize())
	require.NoError(t, unix.Mount("tmpfs", disk, "tmpfs", 0, "nr_blocks=256"))
	defer func() { require.NoError(t, unix.Unmount(disk, unix.MNT_DETACH)) }()
	for name, op := range operations {
		t.Run(name, func(t *testing.T) {
			s := stage(t, op)
			for free := int64(0); ; free++ {
				require.Less(t, free, int64(50))
				c := s.copyTo(t, filepath.Join(disk, "project"))
				fillLastPage(t, c.path(journalFile), page)
				ballast, err := os.Create(filepath.Join(disk, "ballast"))
				require.NoError(t, err)
				size, err := io.Copy(ballast, strings.NewReader(strings.Repeat("x", int(256*page))))
				require.ErrorIs(t, err, unix.ENOSPC)
				require.NoError(t, ballast.Truncate(size-free*page))
				require.NoError(t, ballast.Close())
				requireCode(t, schema.HostDiskFull, c.CheckRoom(Size((free+1)*page)))
				require.NoError(t, c.CheckRoom(Size(free*page)))

				failure := s.do(c)
				s.requireNothingLost(t, c)
				require.NoError(t, os.Remove(ballast.Name()))
				s.check(t, c)
				if failure == nil {
					require.Equal(t, op.needsRoom, free > 0, "it first worked with %d pages free", free)
					return
				}
				requireCode(t, schema.HostDiskFull, failure)
			}
		})
	}
}

// fillLastPage pads the journal so that its next row is torn by a full disk.
func fillLastPage(t *testing.T, journal string, page int64) {
	t.Helper()
	if exists(journal) {
		rows := string(read(t, journal))
		put(t, journal, rows+strings.Repeat("\n", int((2*page-20-int64(len(rows))%page)%page)))
	}
}
