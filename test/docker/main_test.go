// Package docker tests whole runs on the Docker backend.
package docker

import (
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
