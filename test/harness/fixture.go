package harness

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

// Fixture returns a freshly locked copy of the fixture's project.
func Fixture(t *testing.T) *Project {
	t.Helper()
	testenv.NeedWorlds(t)
	p := NewProject(t)
	require.NoError(t, CopyFixture(p.Dir))
	p.Lock()
	return p
}

func CopyFixture(dir string) error {
	copied := exec.Command("sh", "-ec",
		`mkdir -p "$1/bin"; cp "$2" "$1/bin/kv"; `+
			`cp *.yaml *.js Dockerfile .dockerignore "$1"`, "sh", dir, filepath.Join(Bin, "kv"))
	copied.Dir = FixtureSource()
	if out, err := copied.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// WithProfile returns the fixture with one profile, default, whose settings are
// given in YAML's flow style.
func WithProfile(t *testing.T, settings string) *Project {
	t.Helper()
	p := Fixture(t)
	head, _, found := strings.Cut(p.Read("thesis.yaml"), "\nprofiles:")
	require.True(t, found)
	p.Write("thesis.yaml", head+"\nprofiles:\n  default: {"+settings+"}\n")
	p.Lock()
	return p
}

// Cheapest is the least profile that can PASS.
const Cheapest = "worlds: 1, duration: 400ms, workload: {rate: 300, clients: 6, keys: 1}, faults: []"

// shellClient talks to Redis, has no cas, and runs the shell code in its file "extra" before each answer.
const shellClient = `while read -r line; do
  [[ $line =~ \"id\":([0-9]+),\"f\":\"([a-z]+)\"(,\"key\":\"([a-z0-9]+)\")?(,\"value\":([0-9]+))? ]]
  id=${BASH_REMATCH[1]} f=${BASH_REMATCH[2]} key=${BASH_REMATCH[4]} value=${BASH_REMATCH[6]} type=ok
  case $f in
    read) value=$(redis-cli -h "${THESIS_NODE%:*}" get "$key") || type=fail ;;
    write) [ "$(redis-cli -h "${THESIS_NODE%:*}" set "$key" "$value")" = OK ] || type=info ;;
    *) type=unsupported ;;
  esac
  . ./extra
  echo "{\"id\":$id,\"type\":\"$type\",\"value\":${value:-null}}"
done
`

func WithShellClient(t *testing.T, extra, settings string) *Project {
	t.Helper()
	testenv.NeedWorlds(t)
	testenv.NeedProgram(t, "redis-server")
	p := NewProject(t)
	p.Write("compose.yaml",
		`services: {db: {image: IMAGE, x-thesis: {program: redis-server}, entrypoint: `+
			`redis-server --protected-mode no}}`)
	p.Write("client.sh", shellClient)
	p.Write("extra", extra)
	p.Write("thesis.yaml", `version: 1
nodes: [db]
client: {type: exec, port: 6379, command: [bash, client.sh], files: [extra], `+settings+`}
workload: {clients: 3, keys: 1, rate: 100, timeout: 20s}
require: {each_op: 20}
profiles: {default: {worlds: 1, duration: 300ms, faults: []}}
`)
	p.Lock()
	return p
}

// ReportAddress has each process say, once, where Redis sees it from.
const ReportAddress = `[ $type != ok ] || [ "$said" ] || { said=1; redis-cli -h db client info >&2; }`

func RequireOwnAddresses(t *testing.T, p *Project, v schema.RunVerdict) {
	t.Helper()
	log, err := p.Bundle(v.Run).ReadFile("world-0001/logs/thesis-client.log")
	require.NoError(t, err)
	addresses := regexp.MustCompile(`addr=198\.18[.\d]+`).FindAllString(string(log), -1)
	slices.Sort(addresses)
	require.Len(t, slices.Compact(addresses), 4, "three clients and the prober:\n%s", log)
}

// Endless is a profile that is still in its window when the test acts.
const Endless = "worlds: 2, faults: [proc.pause(n3)@300ms..4m]"

// Quick is a profile whose one world takes about a second.
const Quick = "worlds: 1, duration: 500ms, faults: [proc.pause(n2)@100ms..300ms]"

const ShortWorlds = "duration: 1s, workload: {rate: 300}, faults: ['net.partition(minority)@200ms..700ms']"
