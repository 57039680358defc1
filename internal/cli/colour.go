package cli

import (
	"fmt"
	"io"
	"os"
	"runtime"

	"golang.org/x/term"

	"github.com/thesis/thesis/pkg/schema"
)

// isTerminal reports whether f is a terminal that obeys control sequences.
func isTerminal(f *os.File) bool {
	oldConsole := runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == ""
	return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" && !oldConsole
}

// textTo returns the writer for stdout or stderr. It has colour on a terminal or
// with FORCE_COLOR, and never with NO_COLOR.
func textTo(f *os.File) plainText {
	forced := os.Getenv("FORCE_COLOR")
	wanted := forced != "0" && (forced != "" || isTerminal(f))
	return plainText{Writer: f, colour: wanted && os.Getenv("NO_COLOR") == ""}
}

// tell is Fprintf that shows each schema.Verdict among args in its colour. No
// other argument can reach the terminal unescaped.
func tell(w io.Writer, format string, args ...any) {
	p, ok := w.(plainText)
	if !ok || !p.colour {
		fmt.Fprintf(w, format, args...)
		return
	}
	shown := make([]any, len(args))
	for i, arg := range args {
		shown[i] = coloured{arg}
	}
	fmt.Fprintf(p.Writer, format, shown...)
}

type coloured struct{ arg any }

func (c coloured) Format(f fmt.State, verb rune) {
	const red, green, yellow = 31, 32, 33
	text := escape(fmt.Sprintf(fmt.FormatString(f, verb), c.arg), "\n\t")
	if v, ok := c.arg.(schema.Verdict); ok {
		colour := yellow
		switch v {
		case schema.Pass:
			colour = green
		case schema.Fail:
			colour = red
		}
		text = fmt.Sprintf("\x1b[1;%dm%s\x1b[0m", colour, text)
	}
	fmt.Fprint(f, text)
}
