//go:build calibrate

package docker

import (
	"cmp"
	"os"
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestCalibrateBoot(t *testing.T) {
	t.Log(harness.Postgres(t, "docker").Thesis(0, "run", "--backend", "docker", "--worlds", cmp.Or(os.Getenv("BOOTS"), "20")).Out.String())
}
