//go:build calibrate

package embedded

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
)

var paymentsWorlds = flag.Int("payments-worlds", 20, "how many worlds of each profile of the payments example to run")

// TestCalibratePayments prints the table of docs/figures.md for the payments example.
func TestCalibratePayments(t *testing.T) {
	for _, row := range []struct{ profile, bug string }{
		{"default", ""}, {"not-atomic", "bank/wrong-total"},
		{"retries", ""}, {"charged-twice", "bank/wrong-balances"},
		{"jobs", ""}, {"early-ack", "queue/lost-element"},
		{"fencing", ""}, {"no-fencing", "counter/"},
		{"lock", ""},
	} {
		t.Run(row.profile, func(t *testing.T) {
			worlds := *paymentsWorlds
			c := readyExample(t, "payments").Start("run", "--json", "--backend", "embedded",
				"--profile", row.profile, "--worlds", strconv.Itoa(worlds), "--parallel", "2")
			_ = c.Wait() // the verdict is what counts
			v, caught := c.Verdict(), 0
			require.Len(t, v.Worlds, worlds, "%s", &c.Err)
			isTheBug := func(f schema.Finding) bool { return row.bug != "" && strings.HasPrefix(f.String(), row.bug) }
			for _, w := range v.Worlds {
				if slices.ContainsFunc(w.Violations, isTheBug) {
					caught++
				} else if row.bug != "" || w.Verdict != schema.Pass {
					t.Logf("seed %d, %s: %s %v %v", v.Seed, w.Name, w.Verdict, w.Violations, w.Reasons)
				}
			}
			passed, failed := countWorlds(v, schema.Pass), countWorlds(v, schema.Fail)
			fmt.Printf("| `payments` | `%s` | %d PASS, %d FAIL |\n", row.profile, passed, failed)
			if row.bug == "" {
				assert.Equal(t, worlds, passed)
			} else {
				assert.GreaterOrEqual(t, caught, worlds-worlds/10)
			}
		})
	}
}
