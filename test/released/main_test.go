// Package released holds thesis to what its releases promised.
package released

import (
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
