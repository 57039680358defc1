//go:build calibrate

package embedded

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/test/harness"
)

func TestCalibrateBoot(t *testing.T) {
	p := harness.Postgres(t, "embedded")
	t.Log(p.Thesis(0, "run", "--backend", "embedded", "--worlds", cmp.Or(os.Getenv("BOOTS"), "20")).Out.String())
}

func TestCalibrateBootOfEachShape(t *testing.T) {
	const interval = 20 * time.Second
	all := harness.Checkout(t).Read("testdata/starts/compose.yaml")
	names := regexp.MustCompile(`\b(late|quick|timed)-[a-z-]+`).FindAllString(all, -1)
	for some := range slices.Chunk(names, 7) {
		took := requireStarts(t, interval.String(), some...)
		for _, name := range some {
			t.Logf("%-22s %.2fs", name, took[name].Seconds())
			assert.Equal(t, strings.HasPrefix(name, "timed-"), took[name] > interval*9/10, name)
		}
	}
}
