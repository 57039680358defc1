//go:build calibrate

package docker

import (
	"cmp"
	"os"
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestCalibrateBoot(t *testing.T) {
	p := harness.Postgres(t, "docker")
	t.Log(p.Thesis(0, "run", "--backend", "docker", "--worlds", cmp.Or(os.Getenv("BOOTS"), "20")).Out.String())
}
