package html

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/oracle/builtin"
	"github.com/thesis/thesis/internal/workload"
	workloads "github.com/thesis/thesis/internal/workload/all"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

func TestAViolationIsChartedIfItsWorkloadHasAChart(t *testing.T) {
	var charted []string
	for _, kind := range workloads.Types {
		path, control := filepath.Join(t.TempDir(), "history"), kind.Foreign(nil).Control
		if control == "" {
			continue
		}
		require.NoError(t, os.WriteFile(path, []byte(control), 0o600))
		f := builtin.Judge(oracle.Request{Oracle: kind.Oracle, History: path, Complete: true})
		r, err := Check(Checked{Path: path, Model: kind.Name, Memory: 1 << 30, Verdict: schema.Fail, Finding: f})
		require.NoError(t, err)
		if page := string(r.HTML); strings.Contains(page, `<figure class="chart">`) {
			charted = append(charted, kind.Name)
			assert.Contains(t, page, `<path class="cited"`, kind.Name)
			assert.NotRegexp(t, `d="[^"]*(NaN|Inf)`, page, kind.Name)
		}
	}
	assert.Equal(t, []string{"bank", "queue", "log", "lock", "counter", "unique-ids"}, charted)
}

func TestALongLineIsSmallAndKeepsItsOutlier(t *testing.T) {
	const length = 100_000
	p, line := plot{extent{0, length}, extent{0, 500}}, workload.Line{}
	for at := range int64(length) {
		line.Points = append(line.Points, workload.Point{At: at, Value: 500})
	}
	outlier := trace("%v", p.y(0))
	for _, line.Dots = range []bool{false, true} {
		line.Points[length/2].Value = 500
		assert.NotRegexp(t, `[V ]`+outlier+`[hH]`, p.trace(line))
		line.Points[length/2].Value = 0
		assert.Regexp(t, `[V ]`+outlier+`[hH]`, p.trace(line))
		assert.Less(t, len(p.trace(line)), 10_000)
	}
}
