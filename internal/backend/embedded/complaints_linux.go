package embedded

import (
	"bytes"
	"io"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"unicode"

	"github.com/thesis/thesis/internal/backend"
)

// complaints tells whether one service, or a command in it, failed because of a shortfall.
type complaints struct {
	shortfalls []shortfall
	// log is the end of what the service has printed in this life.
	log ending

	mu sync.Mutex
	// harmless has the complaints that were followed by success, without their numbers.
	harmless map[string]bool
	// fatal is the last with which something failed.
	fatal  *backend.Shortfall
	booted bool
}

// ending keeps the last bytes that are written to it.
type ending struct {
	mu   sync.Mutex
	kept []byte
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
func (e *ending) take(end bool) []byte {
	e.mu.Lock()
	defer e.mu.Unlock()
	last := bytes.Clone(e.kept[max(0, len(e.kept)-endingSize):])
	if end {
		e.kept = nil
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

// find lists the complaints in some output that are not known to be harmless. It needs the lock.
func (c *complaints) find(output []byte) (found []backend.Shortfall) {
	for _, s := range c.shortfalls {
		if s.pattern == "" || len(output) == 0 {
			continue
		}
		pattern, known := compiled.Load(s.pattern)
		if !known {
			pattern, _ = compiled.LoadOrStore(s.pattern, regexp.MustCompile(`(?i)(?:`+s.pattern+`).*`))
		}
		for _, at := range pattern.(*regexp.Regexp).FindAllIndex(output, -1) {
			s.Complaint = string(output[bytes.LastIndexByte(output[:at[0]], '\n')+1 : at[1]])
			if !c.harmless[wording(s.Complaint)] {
				found = append(found, s.Shortfall)
			}
		}
	}
	return found
}

// wording is what stays the same when a line is printed again.
func wording(line string) string { return strings.Join(strings.FieldsFunc(line, unicode.IsDigit), "") }

// tolerate needs the lock.
func (c *complaints) tolerate(output []byte) {
	const most = 1000
	for _, s := range c.find(output) {
		if len(c.harmless) < most {
			c.harmless[wording(s.Complaint)] = true
		}
	}
}

// ended returns a Reason if the service or a command failed, of its own accord, after a complaint.
func (c *complaints) ended(exit backend.Exit, output *ending) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	printed := output.take(true)
	if exit == (backend.Exit{}) {
		c.tolerate(printed)
	} else if exit.Signal == syscall.SIGKILL || exit.Signal == syscall.SIGTERM {
		return nil
	} else if found := c.find(printed); len(found) > 0 {
		c.fatal = &found[len(found)-1]
		return c.fatal.Reason()
	}
	return nil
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
	switch {
	case c.fatal != nil:
		return []backend.Shortfall{*c.fatal}
	case c.booted:
		return nil
	}
	if found := c.find(c.log.take(false)); len(found) > 0 {
		return found[len(found)-1:]
	}
	for _, s := range c.shortfalls {
		if !s.quiet && s.pattern != "" {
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
