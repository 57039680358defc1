package logread

import (
	"regexp"
	"slices"
	"strings"
)

// stacks reads the traces of Java and Node.js, which name the class first and then give frames that begin with "at".
type stacks struct {
	r *Reader
	// heads are the lines since the last frame that may name a class. One is an exception only if frames follow.
	heads []head
	lines int
	// latest is the last exception that was not the cause of another.
	latest *exception
}

type head struct {
	raw    *rawLine
	said   string
	number int
}

var (
	stackFrame = regexp.MustCompile(`^(.*?)(?:\t| {2})\s*at (?:\S.*\(.*\)|(?:async )?\S+:\d+:\d+)`)
	// stackHead finds a class: one that is named as errors are, or any that Node.js prints with its base class.
	stackHead = regexp.MustCompile(`(?:^|[^\w$.])((?:[\w$]+\.)*(?:[A-Z][\w$]*)?(?:Error|Exception)|error|` +
		`(?:[a-z]\w*\.){2,}[A-Z][\w$]*|[A-Z]\w* \[\w*Error\])(?: \[\w+\])?(?:: |:?$)`)
	specificError = regexp.MustCompile(`.(?:Error|Exception)$`)
	uncaught      = regexp.MustCompile(`^(?:Exception in thread "(.*?)"(?: |$))+(?:([\w$.]+)(?:: |:?$))?`)
	stackLink     = regexp.MustCompile(`(?:Caused by|Suppressed|\[cause\]): $`)
	nodeEnd       = regexp.MustCompile(`^Node\.js v\d+\.\d+\.\d+$`)
	// fetchFailed is how Node.js's fetch reports an error of the network.
	fetchFailed = regexp.MustCompile(`TypeError: (?:fetch failed|terminated|Failed to fetch|[Nn]etwork ?[Ee]rror)`)
	stackBugs   = setOf(`TypeError ReferenceError AssertionError
		java.lang.AssertionError java.lang.NullPointerException java.lang.ClassCastException
		java.lang.IndexOutOfBoundsException java.lang.ArrayIndexOutOfBoundsException
		java.lang.StringIndexOutOfBoundsException java.lang.NegativeArraySizeException java.lang.ArrayStoreException
		java.lang.ArithmeticException java.lang.IllegalMonitorStateException java.lang.StackOverflowError
		java.lang.OutOfMemoryError java.util.ConcurrentModificationException
		kotlin.KotlinNullPointerException kotlin.UninitializedPropertyAccessException scala.MatchError`)
)

func (s *stacks) line(whole string) {
	line := clip(whole, headSize)
	if isStackFrame(line) {
		s.frame()
		return
	}
	if s.lines++; len(s.heads) > 0 && s.lines-s.heads[0].number > nearby {
		s.heads = s.heads[1:]
	}
	named := strings.Contains(line, "Error") || strings.Contains(line, "Exception")
	if said, found := saying(line, `Exception in thread "`); found {
		s.threadDied(said)
	} else if said, found := saying(line, "Node.js v"); found && nodeEnd.MatchString(said) && s.latest != nil {
		s.latest.Ended, s.latest.Routine = Process, s.latest.isLoss()
	} else if java := hasPackage(line); java || named || strings.Contains(line, "error") {
		h := head{s.r.now, whole, s.lines}
		s.heads = append(s.heads, h)
		if strings.Contains(line, "[ERR_ASSERTION]") || java && named {
			if e, certain := s.parse(h); certain {
				s.hold(e)
			}
		}
	}
}

func isStackFrame(line string) bool {
	if !strings.Contains(line, "\tat ") && !strings.Contains(line, "  at ") {
		return false
	}
	m := stackFrame.FindStringSubmatch(line)
	return m != nil && (m[1] == "" || isPrefix(m[1]+" "))
}

func (s *stacks) frame() {
	for _, h := range slices.Backward(s.heads) {
		if e, _ := s.parse(h); e != nil {
			// Lines between may be the rest of its message, or the head of another trace. Java's names leave no doubt.
			if h.number < s.lines && !strings.Contains(e.Class, ".") {
				e.doubt()
			}
			s.hold(e)
			break
		}
	}
	s.heads = nil
}

func (s *stacks) hold(e *exception) {
	if s.heads = nil; e.Kind != Earlier {
		s.latest = e
	} else if led := s.latest; led != nil {
		led.cause = e
		led.Routine = led.Routine || led.Ended == Process && led.isLoss()
	}
	s.r.hold(e)
}

// isLoss goes by the cause too, since frameworks wrap a driver's error in one of their own.
func (e *exception) isLoss() bool {
	return !e.Bug && (fetchFailed.MatchString(e.Text) || IsLoss(e.Class, e.Text) || e.cause != nil && e.cause.isLoss())
}

func (s *stacks) threadDied(said string) {
	e := s.r.found(Unclear, said)
	e.Ended = Thread
	if m := uncaught.FindStringSubmatch(said); m != nil {
		if m[1] == "main" {
			e.Ended = Process
		}
		if m[2] != "" {
			e.Kind, e.Class, e.Bug = Exception, strings.Clone(m[2]), stackBugs[m[2]]
			e.Routine = e.Ended == Process && e.isLoss()
		}
	}
	s.hold(e)
}

// parse returns the exception that a line names, if any, and whether it is one even if no frames follow.
func (s *stacks) parse(h head) (e *exception, certain bool) {
	line := clip(h.said, headSize)
	at := stackHead.FindStringSubmatchIndex(line)
	if at == nil {
		return nil, false
	}
	from, to := at[2], at[3]
	// What came first may be only a logger's name, or its word, as in console.error("Error:", e).
	if rest := line[at[1]:]; !specificError.MatchString(line[from:to]) {
		if next := stackHead.FindStringSubmatchIndex(rest); next != nil && isPrefix(rest[:next[2]]) {
			from, to = at[1]+next[2], at[1]+next[3]
		}
	}
	before, said := line[:from], h.said[from:]
	e = s.r.foundAt(h.raw, Exception, said)
	class, _, _ := strings.Cut(line[from:to], " ")
	e.Class, e.Routine = strings.Clone(class), true
	e.Bug = stackBugs[class] && !fetchFailed.MatchString(e.Text) ||
		strings.HasPrefix(said, "RangeError: Maximum call stack")
	if link := stackLink.FindStringIndex(before); link != nil {
		e.Kind, before = Earlier, strings.TrimLeft(before[:link[0]], " \t")
	}
	// Java may leave the frames out, and Node.js puts a diff before those of an assertion.
	return e, strings.Contains(class, ".") && (e.Bug || e.Kind == Earlier) && isPrefix(before) ||
		strings.HasPrefix(said, "AssertionError [ERR_ASSERTION]") && !strings.Contains(before, `"`)
}

func (s *stacks) busy() bool { return len(s.heads) > 0 || s.latest != nil }

func (s *stacks) end() { s.heads, s.latest = nil, nil }

// hasPackage is a quick test for a name such as a.b.Class.
func hasPackage(line string) bool {
	for i := 1; i+1 < len(line); i++ {
		if line[i] == '.' && 'A' <= line[i+1] && line[i+1] <= 'Z' {
			return true
		}
	}
	return false
}
