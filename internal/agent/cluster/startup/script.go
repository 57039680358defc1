package startup

import "regexp"

var (
	comment = regexp.MustCompile(`(?m)(^|\s)#.*$`)
	// execCommand is exec as a command, and not for a redirection.
	execCommand = regexp.MustCompile(`(?m)(^|[;&|{)]|\b(then|else|do))\s*exec[ \t]+[^\s<>&\d{]`)
	endlessLoop = regexp.MustCompile(`\bwhile\s+(true|:|sleep\s+\S+)\s*[;\n]\s*do\s`)
	lastWait    = regexp.MustCompile(`\bwhile\s[^;\n]+[;\n]\s*do\s+sleep\s+\S+\s*[;\n]\s*done[\s;]*$`)
	endsInDone  = regexp.MustCompile(`\bdone[\s;]*$`)
	wayOut      = regexp.MustCompile(`\b(break|exec)\b`)
	sleepWord   = regexp.MustCompile(`\bsleep\b`)
)

// willExec reports whether a shell script means to give way to another program, which it has not while it runs.
func willExec(script string) bool {
	return execCommand.MatchString(comment.ReplaceAllString(script, ""))
}

// idlesInLastLoop reports whether a shell script ends in an endless loop, and sleeps nowhere before it.
func idlesInLastLoop(script string) bool {
	script = comment.ReplaceAllString(script, "")
	at := endlessLoop.FindStringIndex(script)
	return at != nil && endsInDone.MatchString(script) &&
		!sleepWord.MatchString(script[:at[0]]) && !wayOut.MatchString(script[at[0]:])
}

// endsInOnlyWait reports whether a shell script ends by sleeping while something holds, and sleeps nowhere before that.
func endsInOnlyWait(script string) bool {
	script = comment.ReplaceAllString(script, "")
	at := lastWait.FindStringIndex(script)
	return at != nil && !sleepWord.MatchString(script[:at[0]])
}
