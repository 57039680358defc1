// Package release tests what is shipped beside the program: packages, the image, pipelines and the HTML report.
package release

import (
	"testing"

	"github.com/thesis/thesis/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
