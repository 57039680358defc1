// Package cli tests the commands. The folder script reads like the manual.
package cli

import (
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
