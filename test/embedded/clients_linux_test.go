package embedded

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

func TestExecClientIsLockedAndKeepsSecrets(t *testing.T) {
	t.Parallel()
	const secret = "open-sesame-4711"
	p := harness.WithShellClient(t, harness.ReportAddress+`
echo "$THESIS_OPTIONS" >&2
[ "$id" != 9 ] || { echo "{\"id\":9,\"type\":\"info\",\"error\":${THESIS_OPTIONS#*:}"; continue; }`, "options: {token: {env: TOKEN}}")
	p.Thesis(5, "run")
	c := p.With("TOKEN="+secret).Thesis(0, "run", "--json")
	harness.RequireOwnAddresses(t, p, c.Verdict())
	written, b := c.Out.String()+c.Err.String()+p.Read(".prothesis/lock"), p.Bundle("latest")
	for _, name := range []string{"history.jsonl", "events.jsonl", "result.json", "world.thesis",
		"logs/thesis-client.log"} {
		data, err := b.ReadFile("world-0001/" + name)
		require.NoError(t, err)
		written += string(data)
	}
	require.NotContains(t, written, secret)
	require.Contains(t, written, `"error":"[TOKEN]"`)
	require.Contains(t, written, `"cas_unsupported":1`)

	p.Write("extra", "")
	require.Contains(t, p.With("TOKEN="+secret).Thesis(4, "run").Err.String(), "extra")
}

func TestExecClientThatBreaksItsProtocolCannotPass(t *testing.T) {
	t.Parallel()
	// One wrong answer is enough. Every world has a read of k0, if only a final one.
	const once = `[ "$f $key" != "read k0" ] || [ "$(redis-cli -h db setnx broken 1)" = 0 ] || `
	for name, c := range map[string]struct{ extra, want string }{
		"wrong id":      {once + `id=0`, "the id must be"},
		"stray output":  {once + `echo hello`, "printed `hello`"},
		"wrong shape":   {once + `value='[1]'`, "`[1]`"},
		"death":         {once + `exit 3`, "exited with status 3"},
		"unlocked file": {`. ./helper || exit 4`, "exited with status 4"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.WithShellClient(t, c.extra, "")
			p.Write("helper", "true")
			v := p.Run(2)
			require.Equal(t, schema.ClientProtocol, v.Worlds[0].Reasons[0].Code)
			require.Contains(t, v.Worlds[0].Reasons[0].Message, c.want)
		})
	}
}

func TestAWorldOfAnExecClientIsReplayed(t *testing.T) {
	t.Parallel()
	// The lie is that no key has a value.
	p := harness.WithShellClient(t, `[ $f != read ] || [[ $key != k* ]] || value=`, "")
	world := p.Run(1).Run
	assert.Contains(t, p.Thesis(1, "replay", world).Out.String(), "nothing differs from the original")

	p.Edit("thesis.yaml", "files: [extra],", "files: [extra], image: newer")
	p.Lock()
	p.Thesis(0, "replay", world, "--dry-run")
	p.Edit("thesis.yaml", "[bash, client.sh]", "[bash, -u, client.sh]")
	p.Lock()
	assert.Contains(t, p.Thesis(5, "replay", world).Err.String(), "no profile has its exec client")
}

func TestAWorldIsReplayedWithItsCertificates(t *testing.T) {
	t.Parallel()
	p := harness.WithShellClient(t, "", "")
	server := httptest.NewTLSServer(nil)
	server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	p.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	p.Write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	p.Edit("compose.yaml", "--protected-mode no",
		"--protected-mode no --port 0 --tls-port 6379 --tls-cert-file ca.pem --tls-key-file key.pem --tls-auth-clients no")
	const tls = "tls: {ca: ca.pem, server_name: example.com}"
	p.Edit("thesis.yaml", "type: exec, port: 6379, command: [bash, client.sh], files: [extra], ",
		"type: redis, port: 6379, "+tls)
	p.Edit("thesis.yaml", "require: {each_op: 20}", "timeouts: {boot: 30s}")
	p.Edit("thesis.yaml", "rate: 100", "rate: 1000")
	p.Lock()
	world := p.Run(0).Run + "/world-0001"
	assert.Equal(t, []schema.Code{schema.ReplayNoRate},
		harness.Codes(p.Thesis(2, "replay", world, "-n", "1", "--json").Verdict()))

	p.Edit("thesis.yaml", tls, "")
	p.Lock()
	assert.Contains(t, p.Thesis(5, "replay", world).Err.String(), "no profile has its client's file ca.pem")
}

func TestWhatAnOracleQuotesKeepsSecrets(t *testing.T) {
	t.Parallel()
	const secret = "open-sesame-4711"
	p := harness.WithShellClient(t, "", "options: {token: {env: TOKEN}}").With("TOKEN=" + secret)
	p.Write("compose.yaml",
		`services: {db: {image: IMAGE, x-thesis: {program: sh}, entrypoint: [sh, -c, "echo panic: $TOKEN; `+
			`exec redis-server --protected-mode no"]}}`)
	p.Write("quoting", `#!/bin/sh
read -r request; grep -h panic: "$(echo "$request" | grep -o '[^"]*/db.log')" >&2; exit 1`)
	p.Edit("thesis.yaml", "\nrequire:",
		"\noracles: [linearizable-kv, no-panic-log, {name: quoting, command: [./quoting]}]\nrequire:")
	p.Lock()
	c := p.Thesis(1, "run", "--junit", "junit.xml", "--summary", "summary.md")
	for _, name := range []string{"result.json", "oracles/no-panic-log.out", "oracles/quoting.log"} {
		data, err := p.Bundle("latest").ReadFile("world-0001/" + name)
		require.NoError(t, err)
		assert.Contains(t, string(data), "panic: [TOKEN]", name)
		assert.NotContains(t, string(data), secret, name)
	}
	assert.NotContains(t, c.Out.String()+c.Err.String()+p.Read("junit.xml")+p.Read("summary.md"), secret)

	p.Edit("thesis.yaml", "no-panic-log, ", "")
	p.Lock()
	assert.Contains(t, p.Run(2).Worlds[0].Reasons[0].Message, "panic: [TOKEN]")
}
