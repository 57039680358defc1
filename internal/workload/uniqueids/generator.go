package uniqueids

import (
	"encoding/json"
	"fmt"

	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
)

// generator has only one request to choose from.
type generator struct{}

var generate = Generate.On("", nil)

func (generator) Next(*prng.Stream, bool) workload.Request { return generate }

func (generator) Lasting(*prng.Stream) workload.Request { return generate }

func (generator) Write(string) workload.Request { return generate }

func (generator) Freeze([]string) {}

func (generator) Final() []workload.Request { return nil }

// Complete keeps an id as it was spelt. It refuses one that the oracle could not read inside a record.
func (generator) Complete(_ workload.Request, value json.RawMessage) (json.RawMessage, error) {
	if !json.Valid(value) {
		return nil, fmt.Errorf("a generate returned what is not JSON: `%s`", value)
	}
	if _, err := history.Canonical(fmt.Appendf(nil, "[%s]", value)); err != nil {
		return nil, fmt.Errorf("a generate returned an id that cannot be compared: %w", err)
	}
	return value, nil
}

// Probe has no write, so that after a fault only the clients are served. The first ids
// after a restart are the likeliest to be repeats, and those of probes are not in the history.
func (generator) Probe() (read, write workload.Request) { return generate, workload.Request{} }

// Empty is true of any id, since none tells whether the system is fresh.
func (generator) Empty(json.RawMessage) bool { return true }
