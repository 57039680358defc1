package cli

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/thesis/thesis/internal/present/terminal"
	"github.com/thesis/thesis/internal/text"
	"github.com/thesis/thesis/pkg/schema"
)

// DocumentKind describes one kind of --json document.
type DocumentKind struct {
	// Name is that of its JSON Schema, schemas/NAME.schema.json.
	Name string
	// Schema is the value of its "schema" field.
	Schema string
	// Command is the command line that prints it, without "thesis" and "--json".
	Command string
	Type    reflect.Type
}

// DocumentKinds holds every kind that was declared. The JSON Schemas are generated from it.
var DocumentKinds []DocumentKind

// document is what --json prints. Only a function that declare returned makes one, so each has a JSON Schema.
type document struct{ body any }

// declare names the struct that a command prints as a kind such as "thesis.version/1". The struct needs a
// field Schema, which the returned function fills in. Call it in a package-level declaration.
func declare[T any](kind, command string) func(T) document {
	name, _, _ := strings.Cut(strings.TrimPrefix(kind, "thesis."), "/")
	return addKind[T](name, kind, command)
}

// declareVerdict is declare for a struct that embeds a run's verdict and adds fields. Its kind stays the verdict's,
// and its JSON Schema is named after the command.
func declareVerdict[T any](command string) func(T) document {
	return addKind[T](command, schema.VerdictSchema, command)
}

func addKind[T any](name, kind, command string) func(T) document {
	DocumentKinds = append(DocumentKinds, DocumentKind{name, kind, command, reflect.TypeFor[T]()})
	return func(body T) document {
		reflect.ValueOf(&body).Elem().FieldByName("Schema").SetString(kind)
		return document{body}
	}
}

var (
	verdictDocument = declare[schema.RunVerdict](schema.VerdictSchema, "run")
	errorDocument   = declare[schema.Failure](schema.ErrorSchema, "COMMAND")
)

// show writes a command's result: doc with --json, and otherwise what write writes.
func (a *app) show(doc document, write func(io.Writer)) error {
	a.printed = true
	if !a.json {
		write(a.out)
		return nil
	}
	var encoded bytes.Buffer
	enc := json.NewEncoder(&encoded)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	if err := enc.Encode(doc.body); err != nil {
		return err
	}
	_, err := os.Stdout.Write(text.EscapeJSON(encoded.Bytes()))
	return err
}

// showVerdict writes a result, and ends the command with its verdict. A PASS that could not be written is not one;
// anything else stays what it is.
func (a *app) showVerdict(v schema.Verdict, doc document, write func(io.Writer)) error {
	if err := a.show(doc, write); v == schema.Pass {
		return err
	}
	return exit(v)
}

// conclusion is the part of a document that says how a command ended.
type conclusion struct {
	Verdict  schema.Verdict  `json:"verdict"`
	ExitCode int             `json:"exit_code"`
	Reasons  []schema.Reason `json:"reasons"`
}

// conclusionOf gives an error's verdict, and PASS for nil.
func conclusionOf(err error) conclusion {
	if err == nil {
		return conclusion{schema.Pass, schema.Pass.ExitCode(), []schema.Reason{}}
	}
	why := schema.ReasonOf(err, schema.HostError)
	return conclusion{why.Code.Verdict(), why.Code.Verdict().ExitCode(), []schema.Reason{why}}
}

// showConclusion is showVerdict for a document that holds c. The text ends with c's reasons.
func (a *app) showConclusion(c conclusion, doc document, write func(io.Writer)) error {
	return a.showVerdict(c.Verdict, doc, func(w io.Writer) {
		write(w)
		for _, why := range c.Reasons {
			terminal.Printf(w, "%s ", c.Verdict)
			terminal.Reason(w, "", why)
		}
	})
}
