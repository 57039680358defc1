package logread

import (
	"regexp"
	"strings"
)

// python reads tracebacks. One is a header, frames that are indented, and a line that names the class. A chain is
// several of those with a sentence between them, and a group draws its members behind a margin.
//
// Threads print all this a piece at a time, so a line that seems to name the class may be anyone's. It is believed
// only once the next lines have shown no remains of a traceback.
type python struct {
	r     *Reader
	state pythonState
	// start is the header of the traceback, and prefix what its lines begin with.
	start  *exception
	prefix string
	// links are its exceptions so far. members gives, for the width of each margin, the first link of the open member.
	links   []*exception
	members map[int]int
	// The first and last frames of the link being read, and the source code that the last one quotes.
	outer, inner, source string
	ended                Victim
	// wary is for how many lines after its end a line that names another class casts doubt on it.
	wary int
	// quiet counts the lines since the last that was part of any traceback.
	quiet int
	// owed counts the tracebacks that were broken, and whose ends may yet come.
	owed int
	// recent are the exceptions of the tracebacks that ended a few lines ago.
	recent []*exception
}

type pythonState uint8

const (
	outside pythonState = iota
	inFrames
	// atEnd: a class was named. More of its message, or the sentence of a chain, may follow.
	atEnd
	// beforeLink: the sentence of a chain was read. beforeMember: the rule that opens a member of a group was.
	beforeLink
	beforeMember
)

const (
	header      = "Traceback (most recent call last):"
	groupHeader = "  + Exception Group " + header
	firstMember = "  +-+---------------- 1 ----------------"
	handling    = "During handling of the above exception, another exception occurred:"
	causing     = "The above exception was the direct cause of the following exception:"
)

var (
	classLine = regexp.MustCompile(`^([\pL_][\pL\d_]*(?:\.(?:<\w+>|[\pL_][\pL\d_]*))*)(?:: |:?$)`)
	errorName = regexp.MustCompile(`(?:^|\.)_?(?:\p{Lu}[\pL\d_]*)?(?:Error|Exception)$`)
	oneWord   = regexp.MustCompile(`^\pL[\p{Ll}\d_]*$`)
	// Two classes that threads printed at the same moment.
	twoNames   = regexp.MustCompile(`Error[\pL\d_.]*Error|ErrorException$`)
	margin     = regexp.MustCompile(`^( +)(?:\| |\|$|\+ )`)
	memberRule = regexp.MustCompile(`^( +)\+(-\+)?-{16}(?: (\d+|\.\.\.) )?-+$`)
	remains    = regexp.MustCompile(`  File ".*", line \d|^ *[~^]*\^[~^ ]*$|^: |^\.\p{Lu}\w*(?:: |$)`)
	// An exception that reached one of these frames was caught by nothing in its thread, or in its process.
	threadTop  = regexp.MustCompile(`threading\.py", line \d+, in _bootstrap_inner$`)
	processTop = regexp.MustCompile(`(?:process\.py", line \d+, in _bootstrap|` +
		`arbiter\.py", line \d+, in spawn_worker|, in _run_module_as_main)$`)
)

func (p *python) busy() bool { return p.state != outside || p.owed > 0 }

// line reads a line, and reports whether it was within the frames of a traceback, or ended them.
func (p *python) line(line string, cut bool) bool {
	said, indent := line, 0
	if p.state != outside {
		if rest, ok := cutLike(line, p.prefix); ok {
			said = rest
		} else if rest, ok := saying(line, `  File "`); ok && p.state == inFrames && p.outer == "" {
			said, p.prefix = rest, strings.Clone(strings.TrimSuffix(line, rest)) // The header followed a message.
		}
	}
	if p.members != nil {
		if m := memberRule.FindStringSubmatch(said); m != nil {
			p.rule(len(m[1])+len(m[2]), m[2] != "", m[3])
			return true
		}
		if m := margin.FindStringSubmatch(said); m != nil {
			said, indent = said[len(m[0]):], len(m[1])
		}
	}
	switch {
	case strings.HasSuffix(line, header):
		p.begin(line, indent > 0)
	case strings.HasSuffix(line, firstMember): // A group that was never raised has no header.
		p.begin(line, false)
		p.rule(len("  +-"), true, "1")
	case strings.HasSuffix(line, handling), strings.HasSuffix(line, causing):
		p.chain(indent, strings.HasSuffix(line, causing))
	case p.state == inFrames && (said == "" || said[0] == ' ' || strings.HasPrefix(said, `> File "`)):
		p.frame(clip(said, headSize))
	case (p.state == inFrames || p.state == beforeMember && indent > 0) && p.name(said, cut):
	case p.state == inFrames:
		p.abandon()
		p.other(said)
		return false
	default:
		if indent > 0 { // The rest of a member's message.
			return true
		}
		p.other(said)
		return false
	}
	p.quiet = 0
	return true
}

// begin reads a header, which is inside a group if it has that group's margin.
func (p *python) begin(line string, inGroup bool) {
	switch {
	case p.state == inFrames:
		p.abandon()
	case p.state != beforeLink && (p.state != beforeMember || !inGroup):
		if len(p.links) > 0 {
			p.links[len(p.links)-1].abutted = p.quiet == 0
		}
		p.finish()
	}
	if p.state == outside {
		p.start = p.r.found(Unclear, line)
	}
	if !inGroup {
		prefix, group := strings.CutSuffix(line, groupHeader)
		if !group {
			prefix, group = strings.CutSuffix(line, firstMember)
		}
		p.prefix, p.members = strings.Clone(clip(strings.TrimSuffix(prefix, header), headSize)), nil
		if group {
			p.members = map[int]int{}
		}
	}
	p.state, p.outer, p.inner, p.source = inFrames, "", "", ""
}

func (p *python) frame(said string) {
	switch text := strings.Trim(said, "> "); {
	case strings.HasPrefix(text, `File "`):
		if p.inner, p.source = text, ""; p.outer != "" {
			break
		}
		if p.outer = text; threadTop.MatchString(text) {
			p.ended = Thread
		} else if processTop.MatchString(text) {
			p.ended = Process
		}
	case p.source == "":
		p.source = text
	}
}

// name takes a line for the end of a link, if it can be that.
func (p *python) name(said string, cut bool) bool {
	m := classLine.FindStringSubmatch(clip(said, headSize))
	if m == nil || twoNames.MatchString(m[1]) || levels[strings.ToLower(m[1])] && m[1] != "Error" {
		return false
	}
	class := strings.Clone(m[1])
	raised := raises(p.source, class)
	usual := errorName.MatchString(class) || isPythonIO(class)
	// A plain word is far more often another thread's line than a class, unless the source raises something.
	word := oneWord.MatchString(class) && p.source != "" && !strings.Contains(p.source, "raise")
	if !raised && !usual && (word || p.owed > 0 || cut && said == class || p.state == inFrames && p.outer == "") {
		return false
	}
	switch {
	case p.owed > 0, !raised && !usual:
		p.wary = nearby
	case raised:
		p.wary = 0
	default:
		p.wary = 1
	}
	e := p.r.found(Exception, said)
	e.First, e.Class, e.Bug, e.Routine = p.start.First, class, pythonBugs[class], isPythonLoss(class, said)
	p.start.Outermost = p.start.Outermost || strings.HasSuffix(p.outer, ", in <module") // frame trims the bracket.
	if e.guess = !raised && (!usual || p.owed > 0 && !e.Bug && !e.Routine); p.outer != "" {
		e.site = class + p.outer + p.inner
	}
	p.links, p.state = append(p.links, e), atEnd
	return true
}

// raises reports whether a line of source code plainly raises a class.
func raises(source, class string) bool {
	if class == "AssertionError" && strings.HasPrefix(source, "assert ") {
		return true
	}
	_, what, _ := strings.Cut(source, "raise ")
	if end := strings.IndexAny(what, "( "); end >= 0 {
		what = what[:end]
	}
	return what[strings.LastIndexByte(what, '.')+1:] == class[strings.LastIndexByte(class, '.')+1:]
}

// rule reads a line that opens the member of a group with the given number, or closes the group if there is none.
func (p *python) rule(indent int, first bool, number string) {
	if last := len(p.links) - 1; first && p.state == atEnd && last >= 0 {
		p.links[last].Kind = Earlier // A group is what its members are.
	}
	p.members[indent], p.outer, p.source, p.quiet, p.wary = len(p.links), "", "", 0, 0
	switch p.state = beforeMember; number {
	case "":
		p.state = atEnd
	case "...": // Python leaves out the members past the fifteenth.
		p.r.hold(p.unclear())
	}
}

// chain reads the sentence that makes the exceptions since the start of a member, or of all, lead to the next.
func (p *python) chain(indent int, cause bool) {
	if p.state != atEnd {
		if indent == 0 {
			p.doubtRecent(func(e *exception) bool { return e.Class != "AssertionError" })
		}
		if p.state == inFrames {
			p.abandon()
		}
		return
	}
	p.doubtRecent(func(e *exception) bool { return e.abutted && !e.Bug && !e.Routine })
	// Those before the last were marked by the sentence that followed them, unless they are members of a group.
	from := len(p.links) - 1
	if p.members != nil {
		from = p.members[indent]
		p.members[indent] = len(p.links)
	}
	for _, e := range p.links[max(from, 0):] {
		if e.Kind != Exception {
			continue
		}
		// Code catches a TypeError or an IndexError to try another way. Only an assertion is a bug even then.
		if e.Kind, e.Bug = Earlier, e.Bug && (cause || e.Class == "AssertionError"); !e.Bug && e.site != "" {
			p.r.chained[e.site]++
		}
	}
	if p.state = beforeLink; indent > 0 {
		p.state = beforeMember
	}
}

// other reads a line that is not the next of any traceback.
func (p *python) other(said string) {
	if !p.busy() {
		return
	}
	said = clip(said, headSize)
	m := classLine.FindStringSubmatch(said)
	isEnd := m != nil && m[1] != "Error" && (errorName.MatchString(m[1]) || isPythonIO(m[1]))
	if isEnd && p.owed == 0 && len(p.links) > 0 { // A handler may say again what it caught.
		isEnd = m[1] != p.links[len(p.links)-1].Class
	}
	isFrame := remains.MatchString(said)
	if p.quiet++; isEnd || isFrame || strings.HasPrefix(said, "    ") {
		p.doubtRecent(isGuess)
	}
	switch {
	case strings.HasSuffix(said, "(most recent call last):") && p.state == atEnd: // A logger adds a stack.
		p.finish()
	case p.state == atEnd && (isFrame && p.wary > 0 || isEnd && p.quiet <= p.wary):
		p.abandon()
	}
	if isEnd && p.owed > 0 {
		p.owed--
	}
	if p.state == outside && (isEnd || isFrame) {
		p.quiet = 0
	} else if p.quiet > nearby {
		p.end()
	}
}

// doubtRecent withdraws those of the tracebacks just before that the present line may have been part of.
func (p *python) doubtRecent(may func(*exception) bool) {
	for _, e := range p.recent {
		if e.Kind == Exception && p.r.now.Line-e.Last.Line <= nearby && may(e) {
			e.doubt()
		}
	}
}

func isGuess(e *exception) bool { return e.guess }

func (p *python) unclear() *exception {
	e := *p.start
	e.doubt()
	return &e
}

// abandon gives up a traceback whose end cannot be told.
func (p *python) abandon() {
	p.r.hold(p.unclear())
	p.doubtRecent(isGuess)
	p.owed++
	p.state, p.links, p.members, p.ended = outside, nil, nil, Nobody
}

// finish ends the traceback that is being read, if any.
func (p *python) finish() {
	if p.state == outside {
		return
	}
	if p.state != atEnd {
		p.abandon()
		return
	}
	for _, e := range p.links {
		e.Ended, e.Outermost = p.ended, p.start.Outermost
		e.Ignored = e.Ignored || p.start.Ignored || p.members == nil && p.links[len(p.links)-1].Ignored
		p.r.hold(e)
		p.recent = append(p.recent[max(0, len(p.recent)-nearby):], e)
	}
	p.state, p.links, p.members, p.ended = outside, nil, nil, Nobody
}

func (p *python) end() {
	p.finish()
	p.owed = 0
}
