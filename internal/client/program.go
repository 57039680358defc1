package client

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/thesis/thesis/pkg/schema"
)

// Program is embedded in the options of a client that runs a program of the user's. The lock
// then covers that program, and the agent runs it through Endpoint.Run.
type Program struct {
	Command []string `json:"command"`
	// Files are further files and folders of the project that it needs.
	Files []string `json:"files"`
	// Image is where it runs on Docker, and ImageDigest pins what is in that image.
	Image       string `json:"image"`
	ImageDigest string `json:"image_digest"`
	// Given becomes THESIS_OPTIONS, and Options is its canonical form, once it is validated.
	Given   map[string]json.RawMessage `json:"options"`
	Options json.RawMessage            `json:"-"`
}

// Validate implements Options.
func (o *Program) Validate() (err error) {
	switch {
	case len(o.Command) == 0 || o.Command[0] == "":
		return errors.New("an exec client needs a command, such as [python3, client.py]")
	case o.ImageDigest != "" && o.Image == "":
		return errors.New("image_digest needs image")
	case o.Given == nil:
		o.Given = map[string]json.RawMessage{}
	}
	if o.Options, err = schema.Canonical(o.Given); err != nil {
		return fmt.Errorf("options: %w; put it in quotes", err)
	}
	return nil
}

func (o *Program) program() *Program { return o }

// ProgramOf returns the program that a client runs, or nil.
func ProgramOf(o Options) *Program {
	if runs, ok := o.(interface{ program() *Program }); ok {
		return runs.program()
	}
	return nil
}
