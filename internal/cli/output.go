package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/thesis/thesis/pkg/schema"
)

// print writes a command's result: doc with --json, and otherwise what text writes.
func (a *app) print(doc any, text func(w io.Writer)) error {
	a.printed = true
	if !a.json {
		text(a.out)
		return nil
	}
	enc := json.NewEncoder(plainJSON{os.Stdout})
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(doc)
}

// conclude prints a result, and ends the command with its verdict. A PASS that
// could not be printed is not one; anything else stays what it is.
func (a *app) conclude(v schema.Verdict, doc any, text func(w io.Writer)) error {
	if err := a.print(doc, text); v == schema.Pass {
		return err
	}
	return exit(v)
}

// plainText escapes all that a terminal would obey, except newlines and tabs.
type plainText struct {
	io.Writer
	// colour lets tell colour verdicts.
	colour bool
}

func (p plainText) Write(text []byte) (int, error) {
	_, err := io.WriteString(p.Writer, escape(string(text), "\n\t"))
	return len(text), err
}

// plainJSON escapes, as JSON does, the controls that encoding/json leaves as they are.
type plainJSON struct{ io.Writer }

func (p plainJSON) Write(doc []byte) (int, error) {
	var b strings.Builder
	for _, r := range string(doc) {
		if r != '\n' && isObeyed(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	_, err := io.WriteString(p.Writer, b.String())
	return len(doc), err
}

func isObeyed(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// oneLine keeps a text from the system under test on its own line and in its own column.
func oneLine(text string) string { return escape(text, "") }

func escape(text, keep string) string {
	var b strings.Builder
	for _, r := range text {
		if isObeyed(r) && !strings.ContainsRune(keep, r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// table aligns rows whose cells are parted by tabs. Flush it.
func table(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// printReason writes a reason's code, sentence, log and hint, each line after an indent.
func printReason(w io.Writer, indent string, why schema.Reason) {
	fmt.Fprintf(w, "%s%s: %s\n", indent, why.Code, strings.ReplaceAll(why.Message, "\n", "\n"+indent+"    | "))
	if len(why.LogTail) > 0 {
		fmt.Fprintf(w, "%s  the log of %s ends:\n", indent, why.Node)
	}
	for _, line := range why.LogTail {
		fmt.Fprintf(w, "%s    | %s\n", indent, line)
	}
	fmt.Fprintf(w, "%s  try: %s\n", indent, why.Hint)
}

// nearby shortens a path that is under the working folder.
func nearby(path string) string {
	here, _ := os.Getwd()
	if rel, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// elsewhere returns the -C that a suggested command needs to find a sealed bundle, if any.
func elsewhere(bundle string) string {
	dir := nearby(filepath.Dir(filepath.Dir(filepath.Dir(bundle))))
	switch {
	case dir == ".":
		return ""
	case !plainWord.MatchString(dir):
		dir = "'" + strings.ReplaceAll(dir, "'", `'\''`) + "'"
	}
	return " -C " + dir
}

// plural counts a noun whose plural takes an s.
func plural[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
