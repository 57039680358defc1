// Package definition is what a built-in oracle states of itself, for the table in package builtin.
package definition

import (
	"bytes"
	"encoding/json"

	"github.com/thesis/thesis/pkg/oracle"
)

// Oracle is one built-in oracle.
type Oracle struct {
	Name string
	// Models are the names by which thesis check knows it: its usual one, then any others.
	Models []string
	// Build makes a judge from its options, or says what is wrong with them.
	Build func(options json.RawMessage) (Judge, error)
}

// Judge answers a request. Its error says what is wrong with the request or its files.
type Judge func(oracle.Request) (oracle.Finding, error)

// WithOptions defines an oracle that decodes its options, refuses any that O does
// not have, and has O validate them if it can.
func WithOptions[O any](name string, judge func(oracle.Request, O) (oracle.Finding, error)) Oracle {
	return Oracle{Name: name, Build: func(options json.RawMessage) (_ Judge, err error) {
		var opts O
		if len(options) > 0 {
			dec := json.NewDecoder(bytes.NewReader(options))
			dec.DisallowUnknownFields()
			err = dec.Decode(&opts)
		}
		if v, ok := any(opts).(interface{ Validate() error }); ok && err == nil {
			err = v.Validate()
		}
		return func(req oracle.Request) (oracle.Finding, error) { return judge(req, opts) }, err
	}}
}

// WithoutOptions defines an oracle that refuses every option.
func WithoutOptions(name string, judge Judge) Oracle {
	return WithOptions(name, func(req oracle.Request, _ struct{}) (oracle.Finding, error) { return judge(req) })
}
