package workload

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/fault/spec"
	"github.com/thesis/thesis/internal/text/suggest"
)

// Option is a setting of one workload: a key in thesis.yaml, and a flag of thesis check.
type Option struct {
	Name string
	// Usage is the flag's help.
	Usage string
	// Default is frozen. An option at its default is stored nowhere, and so moves no lock.
	Default any
	// Choices lists the words that it may be. An option with none has Parse, which
	// returns a value that can be compared with Default and encoded as JSON.
	Choices []string
	Parse   func(written string) (any, error)
	// MootWhenNative, if set, says why only its default can be tested through a native client.
	MootWhenNative string
}

// Read returns the value of the option as it was written. A choice may be in any case, with spaces for hyphens.
func (o Option) Read(written string) (any, error) {
	if o.Parse != nil {
		value, err := o.Parse(written)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o.Name, err)
		}
		return value, nil
	}
	word := strings.ToLower(strings.ReplaceAll(written, " ", "-"))
	if !slices.Contains(o.Choices, word) {
		return nil, fmt.Errorf("unknown %s %q%s", o.Name, written, suggest.For(word, o.Choices))
	}
	return word, nil
}

// Option finds one of the workload's options.
func (t Type) Option(name string) (Option, bool) { return find(t.Options, name) }

// Flag finds one of the options that thesis check has for the workload.
func (t Type) Flag(name string) (Option, bool) { return find(slices.Concat(t.Options, t.Flags), name) }

func find(options []Option, name string) (Option, bool) {
	if at := slices.IndexFunc(options, func(o Option) bool { return o.Name == name }); at >= 0 {
		return options[at], true
	}
	return Option{}, false
}

// DurationOption is an option that is a time, or else is left out for the reason that without gives.
func DurationOption(name, usage, without string) Option {
	return Option{Name: name, Usage: usage + ", as a `duration`", Default: "",
		Parse: func(written string) (any, error) {
			if written == "" {
				return "", nil
			}
			d, err := spec.Duration(written)
			if err == nil && d == 0 {
				err = errors.New("it must be more than 0s; leave it out " + without)
			}
			return d.String(), err
		}}
}
