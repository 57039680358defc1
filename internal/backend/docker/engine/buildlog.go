package engine

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/thesis/thesis/internal/text"
)

const (
	// lastLines is how much of a failed step's output its error shows, and lineWidth how much of each line.
	lastLines, lineWidth = 10, 400
	// longestLine bounds a line that is searched for secrets. A longer one is left out, since a cut could split one.
	longestLine = 64 << 10
	// shortestSecret is the least that is hidden of a text. Less would match everywhere.
	shortestSecret = 4
	// outputFollows parts the engine's words from the step's in a build's error.
	outputFollows = "; its last output:\n"
)

// buildLog passes on a build's output with its secrets hidden, and keeps the end of each step's.
type buildLog struct {
	hider *strings.Replacer
	steps map[string]*stepOutput
	// failed is the step whose output explains a failure.
	failed string
	// wrongBase is BuildKit's warning of a base for another platform, if it gave one.
	wrongBase string

	// mu guards out, which a session's goroutines may call even after the build.
	mu  sync.Mutex
	out func(string)
}

type stepOutput struct {
	partial []byte
	last    []string
}

func newBuildLog(j *job, say func(string)) *buildLog {
	shownAs := map[string]string{}
	hide := func(secret, as string) {
		if secret = strings.TrimSpace(secret); len(secret) >= shortestSecret {
			shownAs[secret] = as
		}
	}
	for value, name := range j.Hidden {
		for line := range strings.FieldsFuncSeq(value, isLineEnd) {
			hide(line, "${"+name+"}")
		}
	}
	for _, value := range j.secrets {
		for line := range strings.FieldsFuncSeq(string(value), isLineEnd) {
			hide(line, "***")
			// A file of settings has its token in a line with other things.
			for word := range strings.FieldsFuncSeq(line, endsWord) {
				if len(word) >= 2*shortestSecret {
					hide(word, "***")
				}
			}
		}
	}
	sources := []string{j.Context}
	for _, named := range j.Contexts {
		sources = append(sources, named.Source)
	}
	for _, source := range sources {
		if u, err := url.Parse(source); err == nil && u.User != nil && u.Scheme != "ssh" {
			password, _ := u.User.Password()
			hide(u.User.String(), "***")
			hide(cmp.Or(password, u.User.Username()), "***")
		}
	}
	var pairs []string
	for _, secret := range slices.SortedFunc(maps.Keys(shownAs), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, secret, shownAs[secret])
	}
	return &buildLog{hider: strings.NewReplacer(pairs...), steps: map[string]*stepOutput{}, out: say}
}

func isLineEnd(c rune) bool { return c == '\n' || c == '\r' }

func endsWord(c rune) bool { return unicode.IsSpace(c) || strings.ContainsRune(`=:@,"'`, c) }

func (l *buildLog) hide(s string) string { return l.hider.Replace(s) }

func (l *buildLog) shown(line string) string {
	if len(line) > longestLine {
		return "(a long line)"
	}
	return text.Clip(strings.TrimSpace(l.hide(line)), lineWidth)
}

// say reports one line. It is safe for concurrent use.
func (l *buildLog) say(line string) { l.emit(l.shown(line)) }

func (l *buildLog) emit(shown string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.out(shown)
}

func (l *buildLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.out = func(string) {}
}

// write takes some of a step's output.
func (l *buildLog) write(step string, output []byte) {
	if l.steps[step] == nil {
		l.steps[step] = &stepOutput{}
	}
	s := l.steps[step]
	for _, c := range output {
		if isLineEnd(rune(c)) {
			l.endLine(step)
		} else if len(s.partial) <= longestLine {
			s.partial = append(s.partial, c)
		}
	}
}

func (l *buildLog) endLine(step string) {
	s := l.steps[step]
	if s == nil {
		return
	}
	if line := l.shown(string(s.partial)); line != "" {
		s.last = append(s.last[max(0, len(s.last)+1-lastLines):], line)
		l.emit("  " + line)
	}
	s.partial = s.partial[:0]
}

// explain adds to a build's error the last output of the step that failed.
func (l *buildLog) explain(err error) string {
	message := text.Clip(strings.TrimSpace(l.hide(err.Error())), lastLines*lineWidth)
	if l.endLine(l.failed); l.steps[l.failed] != nil && len(l.steps[l.failed].last) > 0 {
		message += outputFollows + strings.Join(l.steps[l.failed].last, "\n")
	}
	return message
}
