package embedded

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

func TestAnOracleThatAlwaysSaysOKIsNotBelieved(t *testing.T) {
	harness.AsEachUser(t, func(t *testing.T, as func(*harness.Project) *harness.Project) {
		v := as(harness.WithProfile(t, harness.Quick).WithOracle(`echo '{"status":"ok"}'`)).Run(2)
		assert.Equal(t, []schema.Code{schema.OracleBadCertificate, schema.ControlMissed}, harness.Codes(v))
	})
}

func TestAnOracleThatInventsAViolationIsNotBelieved(t *testing.T) {
	t.Parallel()
	v := harness.WithProfile(t, harness.Quick).WithOracle(`
if grep -q linearizable-kv; then echo '{"status":"violation","witness":{"ops":[{"invoke":0}]}}'; else echo '{"status":"ok"}'; fi`).Run(2)
	assert.Equal(t, []schema.Code{schema.OracleBadWitness}, harness.Codes(v))
}

func TestUsersOwnOracles(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		exit   int
		code   []schema.Code
	}{
		"reads the history": {
			`path=$(sed 's/.*"history":"\([^"]*\)".*/\1/'); grep -q '"invoke"' "$path" && echo '{"status":"ok"}'`,
			0, nil,
		},
		"finds a violation": {
			`echo '{"status":"violation","class":"mine","witness":{"ops":[{"invoke":0}]}}'`, 1, nil,
		},
		"crashes":                  {`echo '{"status":"ok"}'; exit 3`, 2, []schema.Code{schema.OracleCrashed}},
		"hangs":                    {`sleep 600`, 2, []schema.Code{schema.OracleTimeout}},
		"says nothing":             {`true`, 2, []schema.Code{schema.OracleMalformed}},
		"has no witness":           {`echo '{"status":"violation"}'`, 2, []schema.Code{schema.OracleBadWitness}},
		"reads what is not locked": {`cat ./answer`, 2, []schema.Code{schema.OracleCrashed}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := harness.WithProfile(t, harness.Quick)
			p.Write("mine", "#!/bin/sh\n"+c.script+"\n")
			p.Write("answer", `{"status":"ok"}`)
			p.Edit("thesis.yaml", "default: {",
				"default: {oracles: [linearizable-kv, {name: mine, command: [./mine]}], timeouts: {oracle: 8s}, ")
			p.Lock()
			v := p.Run(c.exit)
			assert.Equal(t, c.code, harness.Codes(v))
			_, err := p.Bundle(v.Run).ReadFile("world-0001/oracles/mine.out")
			assert.NoError(t, err, "the raw answer is kept")
		})
	}
}

func TestTheBytesThatWereHashedAreTheBytesThatRun(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, "worlds: 1, duration: 2s, faults: []")
	p.Write("mine", "#!/bin/sh\necho '{\"status\":\"violation\",\"witness\":{\"ops\":[{\"invoke\":0}]}}'\n")
	p.Edit("thesis.yaml", "default: {", "default: {oracles: [linearizable-kv, {name: mine, command: [./mine]}], ")
	p.Lock()
	c := p.Start("run")
	c.Await("booting")
	p.Write("mine", "#!/bin/sh\necho '{\"status\":\"ok\"}'\n")
	c.Exits(1)
}
