package test

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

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

func withShellClient(t *testing.T, extra, settings string) *project {
	t.Helper()
	testenv.NeedNamespaces(t)
	testenv.NeedProgram(t, "redis-server")
	p := newProject(t)
	p.write("compose.yaml", `services: {db: {image: IMAGE, x-thesis: {program: redis-server}, entrypoint: redis-server --protected-mode no}}`)
	p.write("client.sh", shellClient)
	p.write("extra", extra)
	p.write("thesis.yaml", `version: 1
nodes: [db]
client: {type: exec, port: 6379, command: [bash, client.sh], files: [extra], `+settings+`}
workload: {clients: 3, keys: 1, rate: 100, timeout: 20s}
require: {each_op: 20}
profiles: {default: {worlds: 1, duration: 300ms, faults: []}}
`)
	p.lock()
	return p
}

// reportAddress has each process say, once, where Redis sees it from.
const reportAddress = `[ $type != ok ] || [ "$said" ] || { said=1; redis-cli -h db client info >&2; }`

func requireOwnAddresses(t *testing.T, p *project, v schema.RunVerdict) {
	t.Helper()
	log, err := p.bundle(v.Run).ReadFile("world-0001/logs/thesis-client.log")
	require.NoError(t, err)
	addresses := regexp.MustCompile(`addr=198\.18[.\d]+`).FindAllString(string(log), -1)
	slices.Sort(addresses)
	require.Len(t, slices.Compact(addresses), 4, "three clients and the prober:\n%s", log)
}

func TestExecClientIsLockedAndKeepsSecrets(t *testing.T) {
	t.Parallel()
	const secret = "open-sesame-4711"
	p := withShellClient(t, reportAddress+`
echo "$THESIS_OPTIONS" >&2
[ "$id" != 9 ] || { echo "{\"id\":9,\"type\":\"info\",\"error\":${THESIS_OPTIONS#*:}"; continue; }`, "options: {token: {env: TOKEN}}")
	p.thesis(5, "run")
	c := p.with("TOKEN="+secret).thesis(0, "run", "--json")
	requireOwnAddresses(t, p, c.verdict())
	written, b := c.stdout.String()+c.stderr.String()+p.read(".prothesis/lock"), p.bundle("latest")
	for _, name := range []string{"history.jsonl", "events.jsonl", "result.json", "world.thesis", "logs/thesis-client.log"} {
		data, err := b.ReadFile("world-0001/" + name)
		require.NoError(t, err)
		written += string(data)
	}
	require.NotContains(t, written, secret)
	require.Contains(t, written, `"error":"[TOKEN]"`)
	require.Contains(t, written, `"cas_unsupported":1`)

	p.write("extra", "")
	require.Contains(t, p.with("TOKEN="+secret).thesis(4, "run").stderr.String(), "extra")
}

func TestExecClientThatBreaksItsProtocolCannotPass(t *testing.T) {
	t.Parallel()
	const inLoad = `[ "$key" != k0 ] || `
	for name, c := range map[string]struct{ extra, want string }{
		"wrong id":      {inLoad + `((id % 5)) || id=0`, "the id must be"},
		"stray output":  {inLoad + `((id % 5)) || echo hello`, "printed `hello`"},
		"wrong shape":   {inLoad + `((id % 5)) || value='[1]'`, "`[1]`"},
		"death":         {inLoad + `((id % 5)) || exit 3`, "exited with status 3"},
		"unlocked file": {`. ./helper || exit 4`, "exited with status 4"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withShellClient(t, c.extra, "")
			p.write("helper", "true")
			v := p.run(2)
			require.Equal(t, schema.ClientProtocol, v.Worlds[0].Reasons[0].Code)
			require.Contains(t, v.Worlds[0].Reasons[0].Message, c.want)
		})
	}
}

func TestAWorldOfAnExecClientIsReplayed(t *testing.T) {
	t.Parallel()
	// The lie is that no key has a value.
	p := withShellClient(t, `[ $f != read ] || [[ $key != k* ]] || value=`, "")
	world := p.run(1).Run
	assert.Contains(t, p.thesis(1, "replay", world).stdout.String(), "nothing differs from the original")

	p.edit("thesis.yaml", "files: [extra],", "files: [extra], image: newer")
	p.lock()
	p.thesis(0, "replay", world, "--dry-run")
	p.edit("thesis.yaml", "[bash, client.sh]", "[bash, -u, client.sh]")
	p.lock()
	assert.Contains(t, p.thesis(5, "replay", world).stderr.String(), "no profile has its exec client")
}

func TestAWorldIsReplayedWithItsCertificates(t *testing.T) {
	t.Parallel()
	p := withShellClient(t, "", "")
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	p.write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	p.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	p.edit("compose.yaml", "--protected-mode no", "--protected-mode no --port 0 --tls-port 6379 --tls-cert-file ca.pem --tls-key-file key.pem --tls-auth-clients no")
	const tls = "tls: {ca: ca.pem, server_name: example.com}"
	p.edit("thesis.yaml", "type: exec, port: 6379, command: [bash, client.sh], files: [extra], ", "type: redis, port: 6379, "+tls)
	p.edit("thesis.yaml", "require: {each_op: 20}", "timeouts: {boot: 30s}")
	p.edit("thesis.yaml", "rate: 100", "rate: 1000")
	p.lock()
	world := p.run(0).Run + "/world-0001"
	assert.Equal(t, []schema.Code{schema.ReplayNoRate}, codes(p.thesis(2, "replay", world, "-n", "1", "--json").verdict()))

	p.edit("thesis.yaml", tls, "")
	p.lock()
	assert.Contains(t, p.thesis(5, "replay", world).stderr.String(), "no profile has its client's file ca.pem")
}

func TestWhatAnOracleQuotesKeepsSecrets(t *testing.T) {
	t.Parallel()
	const secret = "open-sesame-4711"
	p := withShellClient(t, "", "options: {token: {env: TOKEN}}").with("TOKEN=" + secret)
	p.write("compose.yaml", `services: {db: {image: IMAGE, x-thesis: {program: sh}, entrypoint: [sh, -c, "echo panic: $TOKEN; exec redis-server --protected-mode no"]}}`)
	p.write("quoting", `#!/bin/sh
read -r request; grep -h panic: "$(echo "$request" | grep -o '[^"]*/db.log')" >&2; exit 1`)
	p.edit("thesis.yaml", "\nrequire:", "\noracles: [linearizable-kv, no-panic-log, {name: quoting, command: [./quoting]}]\nrequire:")
	p.lock()
	c := p.thesis(1, "run", "--junit", "junit.xml", "--summary", "summary.md")
	for _, name := range []string{"result.json", "oracles/no-panic-log.out", "oracles/quoting.log"} {
		data, err := p.bundle("latest").ReadFile("world-0001/" + name)
		require.NoError(t, err)
		assert.Contains(t, string(data), "panic: [TOKEN]", name)
		assert.NotContains(t, string(data), secret, name)
	}
	assert.NotContains(t, c.stdout.String()+c.stderr.String()+p.read("junit.xml")+p.read("summary.md"), secret)

	p.edit("thesis.yaml", "no-panic-log, ", "")
	p.lock()
	assert.Contains(t, p.run(2).Worlds[0].Reasons[0].Message, "panic: [TOKEN]")
}

func TestExecClientOnDocker(t *testing.T) {
	t.Parallel()
	p := withShellClient(t, reportAddress, "image: IMAGE").onDocker()
	image := p.packImage("bash", "redis-server", "redis-cli")
	p.edit("compose.yaml", "IMAGE", image)
	p.edit("thesis.yaml", "IMAGE", image)
	p.lock()
	pin := regexp.MustCompile(`image_digest: \w+`).FindString(p.thesis(4, "run", "--backend", "docker").stderr.String())
	require.NotEmpty(t, pin)

	wrong := "image_digest: " + strings.Repeat("f", 64)
	p.edit("thesis.yaml", image, image+", "+wrong)
	p.lock()
	p.thesis(4, "run", "--backend", "docker")
	p.edit("thesis.yaml", wrong, pin)
	p.lock()
	requireOwnAddresses(t, p, p.run(0, "--backend", "docker"))
	replayed := p.thesis(2, "replay", "latest/world-0001", "-n", "1", "--backend", "docker", "--json").verdict()
	assert.Equal(t, []schema.Code{schema.ReplayNoRate}, codes(replayed))
}

func TestSentinelExampleOnDocker(t *testing.T) {
	t.Parallel()
	p := example(t, "redis-sentinel").onDocker()
	p = p.with("REDIS_IMAGE=" + p.packImage("sh", "redis-server", "redis-sentinel", "redis-cli"))
	require.Equal(t, "set/lost-add", p.run(1, "--backend", "docker").Worlds[0].Violations[0].String())
}
