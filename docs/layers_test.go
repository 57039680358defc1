package docs

import (
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/thesis/thesis/"

// layers gives each path in the tables of architecture.md its layer, 1 being the top.
func layers(page string) map[string]int {
	_, page, _ = strings.Cut(page, "\n## Packages\n")
	page, _, _ = strings.Cut(page, "\n## ")
	depth := map[string]int{}
	for n, section := range strings.Split(page, "\n### ") {
		for _, cell := range regexp.MustCompile("(?m)^\\| (`.*?`) \\|").FindAllStringSubmatch(section, -1) {
			for name := range strings.SplitSeq(cell[1], ", ") {
				depth[strings.Trim(name, "`")] = n
			}
		}
	}
	return depth
}

// imports lists what each package of the product imports of it, on any platform.
func imports(t *testing.T, files map[string]string) map[string][]string {
	product := regexp.MustCompile(`^(cmd|internal|pkg|examples)/.*\.go$`)
	ofTests := regexp.MustCompile(`_test\.go$|/testdata/|^internal/testenv/`)
	graph := map[string][]string{}
	for name, text := range files {
		if !product.MatchString(name) || ofTests.MatchString(name) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		require.NoError(t, err)
		ours := graph[path.Dir(name)]
		for _, spec := range file.Imports {
			if other, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), module); ok {
				ours = append(ours, other)
			}
		}
		graph[path.Dir(name)] = ours
	}
	return graph
}

func breaches(depth map[string]int, graph map[string][]string) (found []string) {
	unused := maps.Clone(depth)
	layer := func(pkg string) int {
		for pkg != "." && depth[pkg] == 0 {
			pkg = path.Dir(pkg)
		}
		delete(unused, pkg)
		return depth[pkg]
	}
	ofOracle := regexp.MustCompile(`^(cmd/thesis-oracle|internal/oracle|pkg/oracle)(/|$)`).MatchString
	for pkg, others := range graph {
		if layer(pkg) == 0 {
			found = append(found, pkg+" is in no table")
		}
		for _, other := range others {
			if layer(other) < layer(pkg) || ofOracle(pkg) && !ofOracle(other) {
				found = append(found, fmt.Sprintf("%s imports %s", pkg, other))
			}
		}
	}
	for pkg := range unused {
		found = append(found, pkg+" is no package")
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestTheImportsKeepToTheLayers(t *testing.T) {
	files := sources(t)
	depth, graph := layers(files["docs/architecture.md"]), imports(t, files)
	require.Contains(t, graph["internal/cli"], "internal/run")
	require.Empty(t, breaches(depth, graph))

	graph["internal/run"] = []string{"internal/hunt"}
	graph["internal/oracle/set"] = []string{"pkg/schema"}
	graph["internal/new"] = nil
	depth["internal/gone"] = 1
	assert.Equal(t, []string{
		"internal/gone is no package", "internal/new is in no table",
		"internal/oracle/set imports pkg/schema", "internal/run imports internal/hunt",
	}, breaches(depth, graph), "the check can fire")
}
