package foreign_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/consistency"
	"github.com/thesis/thesis/internal/oracle/history"
	"github.com/thesis/thesis/internal/oracle/sample"
	"github.com/thesis/thesis/pkg/oracle"
)

// plain is a system that fs are asked of, whose state a sample.Step keeps.
type plain struct {
	fs    []string
	step  sample.Step
	state string
	// values is how many there are to write, or 0 if each is new.
	values, asked int
}

func (p *plain) Ask(rng *rand.Rand) (f, key string, value any) {
	if p.asked++; p.values > 0 {
		p.asked = rng.IntN(p.values)
	}
	if f = p.fs[rng.IntN(len(p.fs))]; f == "put" || f == "append" || f == "add" {
		value = fmt.Sprint(p.asked, ";")
	}
	return f, "k", value
}

func (p *plain) Apply(f, _ string, value any) (any, bool) {
	switch f {
	case "get":
		return p.state, true
	case "read":
		return json.RawMessage("[" + p.state[min(1, len(p.state)):] + "]"), true
	case "add":
		p.state += "," + string(sample.JSON(value))
		return value, true
	}
	next, ok := p.step(p.state, oracle.Op{F: f, Value: sample.JSON(value)})
	if ok {
		p.state = next
	}
	return value, ok
}

// garble changes the outcome of an operation, what it read, or where it stands in time.
func garble(rng *rand.Rand, records []oracle.Record) {
	r := &records[rng.IntN(len(records))]
	other := records[rng.IntN(len(records))]
	switch {
	case r.Type == oracle.Ok && other.Type == oracle.Ok && r.F == other.F && (r.F == "read" || r.F == "get"):
		r.Value = other.Value
	case r.Type == oracle.Ok && r.F == "txn" && rng.IntN(4) > 0:
		var steps [][3]any
		_ = json.Unmarshal(r.Value, &steps)
		step := &steps[rng.IntN(len(steps))]
		if list, _ := step[2].([]any); len(list) > 0 && rng.IntN(4) == 0 {
			rng.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		} else if len(list) > 0 && rng.IntN(20) == 0 {
			step[2] = append(list, list[0])
		} else if len(list) > 0 {
			step[2] = list[:rng.IntN(len(list))]
		}
		r.Value = sample.JSON(steps)
	case r.Type == oracle.Fail && r.F != "txn":
		r.Type = oracle.Ok
	case r.Type == oracle.Ok && rng.IntN(3) == 0:
		r.Type = []oracle.Type{oracle.Fail, oracle.Info}[rng.IntN(2)]
	}
}

// The oracles are tested against plain porcupine elsewhere. Here the runner must bear out all that they
// rightly say, and nothing that they might wrongly say.
func TestTheRunnerBearsOutTheOraclesAndNoLie(t *testing.T) {
	t.Parallel()
	type kind struct {
		oracle, options string
		system          func(values int) sample.System
	}
	sets := func(n int) sample.System { return &plain{fs: []string{"add", "read"}, values: n} }
	kinds := map[string]kind{
		"register": {register, "", func(n int) sample.System { return &sample.Register{Values: n} }},
		"kv-append": {"kv-append", "", func(n int) sample.System {
			return &plain{fs: []string{"get", "get", "put", "append", "append"}, step: sample.StringStep, values: n}
		}},
		"mutex": {"mutex", "", func(int) sample.System {
			return &plain{fs: []string{"acquire", "release"}, step: sample.MutexStep, state: "release"}
		}},
		"set":        {"set", "", sets},
		"strict set": {"set", `,"duplicates":"forbid","seen":"stays"`, sets},
	}
	for _, level := range consistency.Names {
		kinds[level] = kind{lists, `,"consistency":"` + level + `"`, func(n int) sample.System {
			return &sample.Lists{Keys: 2 + n, Length: 6}
		}}
	}
	for name, k := range kinds {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path, statuses := filepath.Join(t.TempDir(), "history"), map[oracle.Status]int{}
			for seed := range uint64(100) {
				rng := rand.New(rand.NewPCG(seed, 2))
				shape := sample.Shape{
					Seed: seed, Ops: 4 << rng.IntN(5), Clients: 1 + rng.IntN(6), Info: 0.1 * float64(rng.IntN(3)),
				}
				records := sample.Record(shape, k.system(3*rng.IntN(2)))
				for range rng.IntN(20) {
					garble(rng, records)
				}
				text := sample.Lines(records)
				require.NoError(t, os.WriteFile(path, text, 0o600))
				f, h := judge(t, k.oracle, k.options, path)
				switch statuses[f.Status]++; f.Status {
				case oracle.Violation:
					_, err := h.Confirm(f.Witness)
					require.NoError(t, err, "seed %d: %s\n%s", seed, sample.JSON(f), text)
					if h.Control == "" {
						require.Error(t, h.Certify(successes(text)), "seed %d", seed)
					}
				case oracle.OK:
					ops := sample.Bare(sample.Ops(text))
					for odds := range 2 {
						lie := &oracle.Witness{Steps: []oracle.Step{history.Omitted(1)}[:odds]}
						lie.Ops = slices.DeleteFunc(slices.Clone(ops), func(oracle.Op) bool { return rng.IntN(1+3*odds) > 0 })
						_, err := h.Confirm(lie)
						require.Error(t, err, "seed %d: %s\n%s", seed, sample.JSON(lie), text)
					}
					require.NoError(t, h.Certify(f.Certificate), "seed %d", seed)
				}
			}
			require.NotZero(t, statuses[oracle.OK])
			require.NotZero(t, statuses[oracle.Violation])
		})
	}
}

// successes is the certificate that has the ok operations in order of invocation.
func successes(text []byte) (certificate []int64) {
	for _, op := range sample.Ops(text) {
		if op.Type == oracle.Ok {
			certificate = append(certificate, op.Invoke)
		}
	}
	return certificate
}
