// Package builtin is the table of the oracles in thesis-oracle.
package builtin

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/oracle/health"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/pkg/oracle"
)

// A judge's error says what is wrong with the request or its files.
type judge func(oracle.Request) (oracle.Finding, error)

// A builder makes a judge from its options, or says what is wrong with them.
type builder func(options json.RawMessage) (judge, error)

var oracles = map[string]builder{
	"linearizable-kv": ofHistory(checkRegister),
	"kv-append":       ofHistory(checkStrings),
	"mutex":           ofHistory(checkMutex),
	"set":             ofHistory(checkSet),
	"list-append":     ofHistory(checkLists),
	"no-crash":        withoutOptions(health.NoCrash),
	"no-panic-log":    withOptions(health.NoPanicLog),
	"recovers":        withoutOptions(health.Recovers),
}

// CheckOptions says what is wrong with the options of a built-in oracle, if anything.
func CheckOptions(name string, options json.RawMessage) error {
	_, err := build(name, options)
	return err
}

func build(name string, options json.RawMessage) (judge, error) {
	b, ok := oracles[name]
	if !ok {
		return nil, fmt.Errorf("no built-in oracle is named %q; there are %s", name, strings.Join(slices.Sorted(maps.Keys(oracles)), ", "))
	}
	j, err := b(options)
	if err != nil {
		return nil, fmt.Errorf("the options of %s: %s", name, strings.TrimPrefix(err.Error(), "json: "))
	}
	return j, nil
}

// Judge answers a request with the oracle that it names.
func Judge(req oracle.Request) oracle.Finding {
	judge, err := build(req.Oracle, req.Options)
	if err != nil {
		return oracle.Finding{Status: oracle.Invalid, Message: err.Error()}
	}
	finding, err := judge(req)
	switch {
	case errors.Is(err, history.ErrTooLarge):
		return oracle.Finding{Status: oracle.Limit, Message: err.Error()}
	case err != nil:
		return oracle.Finding{Status: oracle.Invalid, Message: err.Error()}
	}
	return finding
}

// withOptions decodes options, refuses any that O does not have, and has O validate them if it can.
func withOptions[O any](j func(oracle.Request, O) (oracle.Finding, error)) builder {
	return func(options json.RawMessage) (_ judge, err error) {
		var opts O
		if len(options) > 0 {
			dec := json.NewDecoder(bytes.NewReader(options))
			dec.DisallowUnknownFields()
			err = dec.Decode(&opts)
		}
		if v, ok := any(opts).(interface{ Validate() error }); ok && err == nil {
			err = v.Validate()
		}
		return func(req oracle.Request) (oracle.Finding, error) { return j(req, opts) }, err
	}
}

func withoutOptions(j judge) builder {
	return withOptions(func(req oracle.Request, _ struct{}) (oracle.Finding, error) { return j(req) })
}
