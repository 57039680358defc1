package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"os"

	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// print writes a command's result: doc with --json, and otherwise what write writes.
func (a *app) print(doc any, write func(w io.Writer)) error {
	a.printed = true
	if !a.json {
		write(a.out)
		return nil
	}
	var encoded bytes.Buffer
	enc := json.NewEncoder(&encoded)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	if err := enc.Encode(doc); err != nil {
		return err
	}
	_, err := os.Stdout.Write(text.EscapeJSON(encoded.Bytes()))
	return err
}

// conclude prints a result, and ends the command with its verdict. A PASS that
// could not be printed is not one; anything else stays what it is.
func (a *app) conclude(v schema.Verdict, doc any, write func(w io.Writer)) error {
	if err := a.print(doc, write); v == schema.Pass {
		return err
	}
	return exit(v)
}
