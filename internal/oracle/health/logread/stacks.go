package logread

import (
	"regexp"
	"strings"
)

// stacks reads the traces of Java and Node.js, which name the class first and then give frames that begin with "at".
type stacks struct {
	r *Reader
	// head is a line that names a class, gap lines ago. It is an exception only if frames follow.
	head *exception
	gap  int
	// latest is the last exception that was not the cause of another.
	latest *exception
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
	// nodeIO is an error of the network. Node.js's fetch reports those as a TypeError.
	nodeIO = regexp.MustCompile(`TypeError: (?:fetch failed|terminated|Failed to fetch|[Nn]etwork ?[Ee]rror)|` +
		`\bE(?:CONN[A-Z]+|PIPE|TIMEDOUT|NOTFOUND|AI_AGAIN|HOSTUNREACH|NETUNREACH)\b|socket hang up|` +
		`\b(?:Abort|Timeout)Error\b`)
	stackBugs = setOf(`TypeError ReferenceError AssertionError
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
	if s.gap++; s.gap > nearby {
		s.head = nil
	}
	if said, found := saying(line, `Exception in thread "`); found {
		s.threadDied(said)
	} else if said, found := saying(line, "Node.js v"); found && nodeEnd.MatchString(said) && s.latest != nil {
		s.latest.Ended, s.latest.Routine = Process, nodeIO.MatchString(s.latest.Text)
	} else if strings.Contains(line, "rror") || strings.Contains(line, "Exception") || hasPackage(line) {
		s.named(line, whole)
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
	if s.head == nil {
		return
	}
	// Lines between may be the rest of its message, or the head of another trace. Java's names leave no such doubt.
	if s.gap > 0 && !strings.Contains(s.head.Class, ".") {
		s.head.doubt()
	}
	s.hold(s.head)
}

func (s *stacks) hold(e *exception) {
	if s.head = nil; e.Kind != Earlier {
		s.latest = e
	}
	s.r.hold(e)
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
		}
	}
	s.hold(e)
}

// named looks for a class in the start of a line.
func (s *stacks) named(line, whole string) {
	at := stackHead.FindStringSubmatchIndex(line)
	if at == nil {
		return
	}
	from, to := at[2], at[3]
	// What came first may be only a logger's name, or its word, as in console.error("Error:", e).
	if rest := line[at[1]:]; !specificError.MatchString(line[from:to]) {
		if next := stackHead.FindStringSubmatchIndex(rest); next != nil && isPrefix(rest[:next[2]]) {
			from, to = at[1]+next[2], at[1]+next[3]
		}
	}
	before, said := line[:from], whole[from:]
	e := s.r.found(Exception, said)
	class, _, _ := strings.Cut(line[from:to], " ")
	e.Class, e.Routine = strings.Clone(class), true
	e.Bug = stackBugs[class] && (class != "TypeError" || !nodeIO.MatchString(e.Text)) ||
		strings.HasPrefix(said, "RangeError: Maximum call stack")
	if link := stackLink.FindStringIndex(before); link != nil {
		e.Kind, before = Earlier, strings.TrimLeft(before[:link[0]], " \t")
	}
	// These need no frames: Java may leave them out, and Node.js puts a diff first.
	java := strings.Contains(class, ".") && (e.Bug || e.Kind == Earlier) && isPrefix(before)
	if java || strings.HasPrefix(said, "AssertionError [ERR_ASSERTION]") && !strings.Contains(before, `"`) {
		s.hold(e)
	} else {
		s.head, s.gap = e, 0
	}
}

func (s *stacks) busy() bool { return s.head != nil || s.latest != nil }

func (s *stacks) end() { s.head, s.latest = nil, nil }

// hasPackage is a quick test for a name such as a.b.Class.
func hasPackage(line string) bool {
	for i := 1; i+1 < len(line); i++ {
		if line[i] == '.' && 'A' <= line[i+1] && line[i+1] <= 'Z' {
			return true
		}
	}
	return false
}
