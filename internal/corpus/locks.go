package corpus

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// The lock files, beside one for each attempt.
const (
	// journalLock is held for one append, and while an attempt's lock file is
	// made or removed. Nothing else is waited for under it.
	journalLock = "journal"
	// queueLock is held by whoever is next in line for a world slot.
	queueLock = "queue"
	// tidyLock is shared by readers, or held by one Owner. Runs never take it.
	tidyLock = "tidy"
	// gateLock is held while waiting for tidyLock, so that a stream of readers
	// cannot keep an Owner out.
	gateLock = "gate"
)

const pollEvery = 20 * time.Millisecond

func randomName() string {
	var b [8]byte
	_, _ = rand.Read(b[:]) // It never fails.
	return hex.EncodeToString(b[:])
}

func (c *Corpus) lockFile(name string) *flock.Flock {
	return flock.New(c.path(locksDir, name), flock.SetPermissions(0o666))
}

func (c *Corpus) existingLock(name string) *flock.Flock { return lockOn(c.path(locksDir, name)) }

// lockOn returns a lock on a file or folder, which it will not create.
func lockOn(path string) *flock.Flock { return flock.New(path, flock.SetFlag(os.O_RDONLY)) }

// locked runs do under the journal's lock.
func (c *Corpus) locked(do func() error) error {
	lock := c.lockFile(journalLock)
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(do(), lock.Unlock())
}

// poll calls try until it succeeds. If the wait is more than a passing one, it
// tells waiting, which may be nil, for what.
func poll(ctx context.Context, try func() (bool, error), waiting func(string), what func() string) error {
	for tries := 1; ; tries++ {
		if ok, err := try(); ok || err != nil {
			return err
		}
		if tries == 5 && waiting != nil {
			waiting(what())
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pollEvery):
		}
	}
}

// Share waits until nothing is moving sealed runs, and keeps them still until
// release. It writes nothing, so it works on a corpus that is read-only. If it
// has to wait, it tells waiting for what.
func (c *Corpus) Share(ctx context.Context, waiting func(what string)) (release func(), err error) {
	gate, tidy := c.existingLock(gateLock), c.existingLock(tidyLock)
	if !exists(gate.Path()) || !exists(tidy.Path()) {
		return func() {}, nil
	}
	defer func() { _ = gate.Unlock() }()
	err = poll(ctx, func() (bool, error) {
		if ok, err := gate.TryRLock(); !ok {
			return false, failed("locking the corpus", err)
		}
		ok, err := tidy.TryRLock()
		if !ok {
			err = errors.Join(err, gate.Unlock())
		}
		return ok, failed("locking the corpus", err)
	}, waiting, func() string { return "another command to finish moving runs" })
	if err != nil {
		return nil, err
	}
	return func() { _ = tidy.Unlock() }, nil
}

// Owner is the one holder of the right to move sealed runs. Runs go on beside it.
type Owner struct {
	*Corpus
	lock *flock.Flock
}

// Own waits until there is no reader and no other Owner. If it has to wait, it
// tells waiting for what.
func (c *Corpus) Own(ctx context.Context, waiting func(what string)) (*Owner, error) {
	if err := c.prepare(); err != nil {
		return nil, failed("locking the corpus", err)
	}
	gate, tidy := c.lockFile(gateLock), c.lockFile(tidyLock)
	defer func() { _ = gate.Unlock() }()
	err := poll(ctx, func() (bool, error) {
		ok, err := gate.TryLock()
		if ok {
			ok, err = tidy.TryLock()
		}
		return ok, failed("locking the corpus", err)
	}, waiting, func() string { return "another command to finish reading or moving runs" })
	if err != nil {
		return nil, err
	}
	return &Owner{c, tidy}, nil
}

// Release gives the right up.
func (o *Owner) Release() { _ = o.lock.Unlock() }

// claim is a fresh name, with its lock held and its scratch folder made.
type claim struct {
	corpus *Corpus
	name   string
	lock   *flock.Flock
	// folder is a second lock, on the live folder itself, which shows that the
	// run is alive even if someone removes its lock file.
	folder *flock.Flock
}

func (c *Corpus) newClaim() (*claim, error) {
	name := randomName()
	cl := &claim{corpus: c, name: name, lock: c.lockFile(name)}
	if err := c.locked(cl.lock.Lock); err != nil {
		return nil, err
	}
	if err := os.Mkdir(cl.scratch(), 0o700); err != nil {
		cl.release()
		return nil, err
	}
	return cl, nil
}

func (cl *claim) scratch() string { return cl.corpus.path(scratchDir, cl.name) }

// release drops the locks. The lock file stays for as long as a live folder of
// that name does, to show that the folder's owner is gone. What cannot be
// removed here is left for Clean.
func (cl *claim) release() {
	if cl.folder != nil {
		_ = cl.folder.Unlock()
	}
	_ = os.RemoveAll(cl.scratch())
	_ = cl.corpus.locked(func() error {
		if err := cl.lock.Unlock(); err != nil || exists(cl.corpus.path(liveDir, cl.name)) {
			return err
		}
		return os.Remove(cl.lock.Path())
	})
	_ = cl.lock.Unlock()
}

// Slot waits until fewer than limit worlds are running in the project, in any
// process, and counts the caller as one until it calls release or dies. If it
// has to wait, it tells waiting for what.
// When ctx ends first, the error is its cause.
func (c *Corpus) Slot(ctx context.Context, limit int, waiting func(what string)) (release func(), err error) {
	if err := c.prepare(); err != nil {
		return nil, failed("taking a world slot", err)
	}
	queue := c.lockFile(queueLock)
	defer func() { _ = queue.Unlock() }()
	var slot *flock.Flock
	err = poll(ctx, func() (bool, error) {
		// The queue keeps a run that has just freed a slot from taking it back.
		if next, err := queue.TryLock(); !next {
			return false, failed("taking a world slot", err)
		}
		for i := range limit {
			slot = c.lockFile(slotName(i))
			if ok, err := slot.TryLock(); ok || err != nil {
				return ok, failed("taking a world slot", err)
			}
		}
		return false, nil
	}, waiting, func() string { return c.slotHolders(limit) })
	if err != nil {
		return nil, err
	}
	// The note only serves another run's message.
	_ = os.WriteFile(slot.Path(), fmt.Appendf(nil, "process %d", os.Getpid()), 0o666)
	return func() { _ = slot.Unlock() }, nil
}

func slotName(i int) string { return fmt.Sprintf("slot-%d", i+1) }

func (c *Corpus) slotHolders(limit int) string {
	var holders []string
	for i := range limit {
		if note, _ := os.ReadFile(c.path(locksDir, slotName(i))); len(note) > 0 && !slices.Contains(holders, string(note)) {
			holders = append(holders, string(note))
		}
	}
	what := fmt.Sprintf("a world to end: this project runs at most %d at once", limit)
	if len(holders) > 0 {
		what += " (now in " + strings.Join(holders, ", ") + ")"
	}
	return what
}
