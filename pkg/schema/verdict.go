package schema

import (
	"fmt"
	"slices"
)

// Verdict is the answer of a world, a run or a command. Its zero value is Inconclusive.
type Verdict int

// The verdicts. Their numbers are not their exit codes: see ExitCode.
const (
	Inconclusive Verdict = iota
	Pass
	Fail
	BudgetExhausted
	OracleDrift
	ConfigError
)

var verdicts = [...]struct {
	name       string
	exit, rank int
}{
	Pass:            {"PASS", 0, 0},
	BudgetExhausted: {"BUDGET_EXHAUSTED", 3, 1},
	Inconclusive:    {"INCONCLUSIVE", 2, 2},
	Fail:            {"FAIL", 1, 3},
	OracleDrift:     {"ORACLE_DRIFT", 4, 4},
	ConfigError:     {"CONFIG_ERROR", 5, 5},
}

func (v Verdict) String() string { return verdicts[v].name }

// ExitCode is the status with which a command that reached v exits.
func (v Verdict) ExitCode() int { return verdicts[v].exit }

// IsTrial reports whether a world with this verdict counts as a trial.
func (v Verdict) IsTrial() bool { return v == Pass || v == Fail }

// Worst returns the verdict that outranks the others. Of none it is Inconclusive.
func Worst(all ...Verdict) Verdict {
	if len(all) == 0 {
		return Inconclusive
	}
	return slices.MaxFunc(all, func(a, b Verdict) int { return verdicts[a].rank - verdicts[b].rank })
}

// MarshalText implements encoding.TextMarshaler.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (v *Verdict) UnmarshalText(text []byte) error {
	for i, known := range verdicts {
		if known.name == string(text) {
			*v = Verdict(i)
			return nil
		}
	}
	return fmt.Errorf("unknown verdict %.40q", text)
}
