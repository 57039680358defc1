//go:build calibrate

package embedded

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// TestCalibrateApps prints the table of docs/figures.md for ordinary applications and the default workload.
func TestCalibrateApps(t *testing.T) {
	series := func(name, profile, bug string, project func(*testing.T) *harness.Project) {
		t.Run(name+"/"+profile, func(t *testing.T) {
			v, caught := zooSeries(t, project(t), profile), 0
			for _, w := range v.Worlds {
				if slices.ContainsFunc(w.Violations, func(f schema.Finding) bool { return bug == f.Oracle || bug == f.String() }) {
					caught++
				}
			}
			passed := countWorlds(v, schema.Pass)
			fmt.Printf("| `%s` | `%s` | %d PASS, %d FAIL |\n", name, profile, passed, countWorlds(v, schema.Fail))
			if bug == "" {
				assert.Equal(t, zooWorlds, passed)
			} else {
				assert.GreaterOrEqual(t, caught, zooLeastCaught)
			}
		})
	}
	for _, row := range appRows {
		series(row.app, row.profile, row.bug, func(t *testing.T) *harness.Project { return app(t, row.app) })
	}
	series("early-ack", "default", "linearizable-kv", func(t *testing.T) *harness.Project {
		return harness.Fixture(t).With("KV_BUG=early-ack")
	})
}
