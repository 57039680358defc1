// Package embedded tests whole runs on the embedded backend. What must hold on both backends has a subtest for each.
package embedded

import (
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
