package embedded

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/thesis/thesis/internal/backend"
)

// complaints tells whether one service, or a command in it, failed because of a shortfall.
type complaints struct {
	shortfalls []shortfall
	// log is the end of what the service has printed in this life.
	log ending

	mu sync.Mutex
	// harmless has the complaints that were followed by success, by their wording, and such calls.
	harmless map[string]bool
	// fatal is the last with which something failed, or else the first after which the service lived on.
	fatal *shortfall
	// userRefused is the last refused change of user. That is never harmless: what was to run as the other user has
	// not, whether or not anything failed.
	userRefused *shortfall
	booted      bool
}

// ending keeps the last bytes that a service or a command writes to it, and the calls that were refused to that.
type ending struct {
	// watched says that refuse is told of every idCall that fails for want of another id.
	watched atomic.Bool

	mu    sync.Mutex
	kept  []byte
	calls []string
}

// signs are what an ending has at one time.
type signs struct {
	printed []byte
	calls   []string
	watched bool
}

// mostKept bounds the calls of an ending, and what is known to be harmless.
const mostKept = 1000

func (e *ending) refuse(call string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !slices.Contains(e.calls, call) {
		e.calls = append(e.calls[max(0, len(e.calls)+1-mostKept):], call)
	}
}

const endingSize = 8 << 10

func (e *ending) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.kept = append(e.kept, p[max(0, len(p)-endingSize):]...)
	if len(e.kept) > 2*endingSize {
		e.kept = append(e.kept[:0], e.kept[len(e.kept)-endingSize:]...)
	}
	return len(p), nil
}

// take returns them, and forgets them if that is the end.
func (e *ending) take(end bool) signs {
	e.mu.Lock()
	defer e.mu.Unlock()
	last := signs{bytes.Clone(e.kept[max(0, len(e.kept)-endingSize):]), slices.Clone(e.calls), e.watched.Load()}
	if end {
		e.kept, e.calls = nil, nil
	}
	return last
}

// tee returns writers that also write to e. They are one if the given ones are.
func (e *ending) tee(stdout, stderr io.Writer) (_, _ io.Writer) {
	both := func(w io.Writer) io.Writer {
		if w == nil {
			return e
		}
		return io.MultiWriter(e, w)
	}
	if out := both(stdout); stdout == stderr {
		return out, out
	}
	return both(stdout), both(stderr)
}

// compiled has each pattern that has been needed. To compile them all would slow the start of every shim.
var compiled sync.Map

func pattern(expr string) *regexp.Regexp {
	found, known := compiled.Load(expr)
	if !known {
		found, _ = compiled.LoadOrStore(expr, regexp.MustCompile(expr))
	}
	return found.(*regexp.Regexp)
}

// find lists the complaints, and then the refused calls, that are not known to be harmless. It needs the lock.
func (c *complaints) find(in signs) (found []shortfall) {
	output := in.printed
	for _, s := range c.shortfalls {
		if s.ofIDs && !in.watched {
			s.pattern += "|" + refusedIDs
		}
		if s.pattern == "" || len(output) == 0 {
			continue
		}
		for _, at := range pattern(`(?i)(?:`+s.pattern+`).*`).FindAllIndex(output, -1) {
			s.Complaint = string(output[bytes.LastIndexByte(output[:at[0]], '\n')+1 : at[1]])
			if !c.harmless[wording(s.Complaint)] {
				found = append(found, s)
			}
		}
	}
	for _, s := range c.shortfalls {
		for _, s.Call = range in.calls {
			if s.ofIDs && !c.harmless[s.Call] {
				found = append(found, s)
			}
		}
	}
	return found
}

// wording is what stays the same when a line is printed again, at another time or of another file.
func wording(line string) string {
	varies := func(word string) bool { return strings.ContainsAny(word, "0123456789/") }
	return strings.Join(slices.DeleteFunc(strings.Fields(line), varies), " ")
}

func (s shortfall) isChangeOfUser() bool { return strings.HasPrefix(s.Call, "set") }

// noticeChangeOfUser reports whether one was refused. It needs the lock.
func (c *complaints) noticeChangeOfUser(in signs) bool {
	found := c.find(signs{calls: in.calls})
	at := slices.IndexFunc(found, shortfall.isChangeOfUser)
	if at >= 0 {
		c.userRefused = &found[at]
	}
	return at >= 0
}

// tolerate needs the lock.
func (c *complaints) tolerate(survived signs) {
	if c.noticeChangeOfUser(survived) {
		return
	}
	for _, s := range c.find(survived) {
		if len(c.harmless) < mostKept {
			c.harmless[cmp.Or(s.Call, wording(s.Complaint))] = true
		}
	}
}

// ended returns a Reason if the service or a command failed, of its own accord, after a complaint, or was refused a
// change of user.
func (c *complaints) ended(exit backend.Exit, output *ending) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	printed := output.take(true)
	if c.noticeChangeOfUser(printed) && !wasEnded(exit) {
		return c.userRefused.Reason()
	} else if exit == (backend.Exit{}) {
		c.tolerate(printed)
	} else if wasEnded(exit) {
		return nil
	} else if found := c.find(printed); len(found) > 0 {
		c.fatal = &found[len(found)-1]
		return c.fatal.Reason()
	}
	return nil
}

// wasEnded reports an exit by SIGKILL or SIGTERM, also one that is passed on as a status.
func wasEnded(exit backend.Exit) bool {
	sig := cmp.Or(exit.Signal, syscall.Signal(exit.Status-signalled))
	return sig == syscall.SIGKILL || sig == syscall.SIGTERM
}

// serviceEnded is ended, for a life of the service.
func (c *complaints) serviceEnded(exit backend.Exit) {
	c.mu.Lock()
	c.noticeWantOfRoot()
	c.mu.Unlock()
	// The world hears of it through Shortfalls, since a restart policy may yet answer for this exit.
	_ = c.ended(exit, &c.log)
}

// noticeWantOfRoot takes a new complaint of that, or call, for a failure, as of a worker whose parent lives on.
// It needs the lock.
func (c *complaints) noticeWantOfRoot() {
	for _, s := range c.find(c.log.take(false)) {
		s.LivedOn = s.Call != ""
		if c.booted && (s.LivedOn && c.fatal == nil || !s.LivedOn && s.ofRoot) {
			c.fatal = &s
		}
	}
}

// Shortfalls implements backend.Constrained.
func (b *Backend) Shortfalls() (all []backend.Shortfall) {
	for _, svc := range b.sys.Services {
		if c, created := b.complaints.Load(svc.Name); created {
			all = append(all, c.(*complaints).list()...)
		}
	}
	return all
}

func (c *complaints) list() (all []backend.Shortfall) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noticeChangeOfUser(c.log.take(false))
	switch c.noticeWantOfRoot(); {
	case c.userRefused != nil:
		return []backend.Shortfall{c.userRefused.Shortfall}
	case c.fatal != nil:
		return []backend.Shortfall{c.fatal.Shortfall}
	case c.booted:
		return nil
	}
	if found := c.find(c.log.take(false)); len(found) > 0 {
		return []backend.Shortfall{found[len(found)-1].Shortfall}
	}
	for _, s := range c.shortfalls {
		if s.ofRoot {
			all = append(all, s.Shortfall)
		}
	}
	return all
}

// Booted implements backend.Constrained.
func (b *Backend) Booted() {
	for _, value := range b.complaints.Range {
		c := value.(*complaints)
		c.mu.Lock()
		c.tolerate(c.log.take(true))
		c.fatal, c.booted = nil, true
		c.mu.Unlock()
	}
}
