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

var oracles = map[string]judge{
	"linearizable-kv": ofHistory(checkRegister),
	"kv-append":       ofHistory(checkStrings),
	"mutex":           ofHistory(checkMutex),
	"set":             ofHistory(checkSet),
	"list-append":     ofHistory(checkLists),
	"no-crash":        withoutOptions(health.NoCrash),
	"no-panic-log":    withOptions(health.NoPanicLog),
	"recovers":        withoutOptions(health.Recovers),
}

// Judge answers a request with the oracle that it names.
func Judge(req oracle.Request) oracle.Finding {
	judge, ok := oracles[req.Oracle]
	if !ok {
		return oracle.Finding{Status: oracle.Invalid, Message: fmt.Sprintf(
			"no built-in oracle is named %q; there are %s", req.Oracle, strings.Join(slices.Sorted(maps.Keys(oracles)), ", "))}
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

// withOptions decodes a request's options, and refuses any that O does not have.
func withOptions[O any](judge func(oracle.Request, O) (oracle.Finding, error)) judge {
	return func(req oracle.Request) (oracle.Finding, error) {
		var opts O
		if len(req.Options) > 0 {
			dec := json.NewDecoder(bytes.NewReader(req.Options))
			dec.DisallowUnknownFields()
			if err := dec.Decode(&opts); err != nil {
				return oracle.Finding{}, fmt.Errorf("the options of %s: %s", req.Oracle, strings.TrimPrefix(err.Error(), "json: "))
			}
		}
		return judge(req, opts)
	}
}

func withoutOptions(j judge) judge {
	return withOptions(func(req oracle.Request, _ struct{}) (oracle.Finding, error) { return j(req) })
}
