package docs

import (
	"fmt"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/thesis/thesis/"

// layers gives each folder in the table of architecture.md its layer, 1 being the top.
func layers(t *testing.T, page string) map[string]int {
	_, order, _ := strings.Cut(page, "The layers are, from the top: ")
	order, _, _ = strings.Cut(order, ".")
	depth := map[string]int{}
	for _, row := range regexp.MustCompile("(?m)^\\| (`.*?`) \\| (\\w+) \\|").FindAllStringSubmatch(page, -1) {
		require.Contains(t, strings.Split(order, ", "), row[2])
		for name := range strings.SplitSeq(row[1], ", ") {
			depth[strings.Trim(name, "`")] = 1 + slices.Index(strings.Split(order, ", "), row[2])
		}
	}
	return depth
}

// imports lists what each package of the product imports of it, on any platform.
func imports(t *testing.T, files map[string]string) map[string][]string {
	product := regexp.MustCompile(`^(cmd|internal|pkg|examples)/.*\.go$`)
	ofTests := regexp.MustCompile(`_test\.go$|/testdata/|^internal/testenv/|test/[^/]*$`)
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

var (
	ofOracle   = regexp.MustCompile(`^(cmd/thesis-oracle|internal/oracle|pkg/oracle)(/|$)`).MatchString
	ofWorkload = regexp.MustCompile(`^internal/workload(/|$)`).MatchString
)

// forbidden holds the rules that layers cannot express.
func forbidden(pkg, other string) bool {
	const table, levels, reader = "internal/client/all", "internal/oracle/consistency", "internal/oracle/history"
	return ofOracle(pkg) && !ofOracle(other) ||
		path.Dir(other) == "internal/client" && other != table && pkg != table ||
		ofWorkload(pkg) && strings.HasPrefix(other, "internal/oracle/") && other != levels && other != reader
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
	for pkg, others := range graph {
		if layer(pkg) == 0 {
			found = append(found, pkg+" is in no table")
		}
		for _, other := range others {
			if layer(other) < layer(pkg) || forbidden(pkg, other) {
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
	depth, graph := layers(t, files["docs/architecture.md"]), imports(t, files)
	require.Contains(t, graph["internal/cli"], "internal/run")
	require.Empty(t, breaches(depth, graph))

	graph["internal/run"] = []string{"internal/hunt"}
	graph["internal/oracle/set"] = []string{"pkg/schema"}
	graph["internal/project"] = []string{"internal/client/etcd"}
	graph["internal/workload/set"] = []string{"internal/oracle/set"}
	graph["internal/new"] = nil
	depth["internal/gone"] = 1
	assert.Equal(t, []string{
		"internal/gone is no package", "internal/new is in no table",
		"internal/oracle/set imports pkg/schema", "internal/project imports internal/client/etcd",
		"internal/run imports internal/hunt", "internal/workload/set imports internal/oracle/set",
	}, breaches(depth, graph), "the check can fire")
}

// inert are the modules that a pure package may depend on. None speaks to a server or drives the kernel.
var inert = []string{
	strings.TrimSuffix(module, "/"),
	"github.com/agnivade/levenshtein", "github.com/anishathalye/porcupine", "github.com/distribution/reference",
	"github.com/opencontainers/go-digest", "github.com/tidwall/gjson", "github.com/tidwall/match",
	"github.com/tidwall/pretty", "golang.org/x/sync", "golang.org/x/sys", "golang.org/x/text",
	"github.com/klauspost/compress",
}

// otherModules lists the modules that a package depends on, but for the inert ones.
func otherModules(t *testing.T, pkg string) []string {
	list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", module+pkg)
	list.Env, list.Stderr = append(os.Environ(), "GOOS=linux"), os.Stderr
	out, err := list.Output()
	require.NoError(t, err)
	return slices.DeleteFunc(strings.Fields(string(out)), func(m string) bool { return slices.Contains(inert, m) })
}

func TestThePurePackagesDependOnNoDriverFUSEOrNetlink(t *testing.T) {
	for _, pkg := range []string{"judge/verdict", "judge/floor", "run/plan", "workload/all"} {
		assert.Empty(t, otherModules(t, "internal/"+pkg), pkg)
	}
	assert.Subset(t, otherModules(t, "cmd/thesis"),
		[]string{"github.com/jackc/pgx/v5", "github.com/hanwen/go-fuse/v2", "github.com/vishvananda/netlink"},
		"the check can fire")
}
