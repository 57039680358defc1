package test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/pkg/schema"
)

// withOracle replaces thesis-oracle by a script, and locks it.
func (p *project) withOracle(script string) *project {
	p.write("oracle.sh", "#!/bin/sh\n"+script+"\n")
	p = p.with("THESIS_ORACLE=" + p.path("oracle.sh"))
	p.lock()
	return p
}

func TestAnOracleThatAlwaysSaysOKIsNotBelieved(t *testing.T) {
	asEachUser(t, func(t *testing.T, as func(*project) *project) {
		v := as(withProfile(t, quick).withOracle(`echo '{"status":"ok"}'`)).run(2)
		assert.Equal(t, []schema.Code{schema.OracleBadCertificate, schema.ControlMissed}, codes(v))
	})
}

func TestAnOracleThatInventsAViolationIsNotBelieved(t *testing.T) {
	t.Parallel()
	v := withProfile(t, quick).withOracle(`
if grep -q linearizable-kv; then echo '{"status":"violation","witness":{"ops":[{"invoke":0}]}}'; else echo '{"status":"ok"}'; fi`).run(2)
	assert.Equal(t, []schema.Code{schema.OracleBadWitness}, codes(v))
}

func TestUsersOwnOracles(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script string
		exit   int
		code   []schema.Code
	}{
		"reads the history":        {`path=$(sed 's/.*"history":"\([^"]*\)".*/\1/'); grep -q '"invoke"' "$path" && echo '{"status":"ok"}'`, 0, nil},
		"finds a violation":        {`echo '{"status":"violation","class":"mine","witness":{"ops":[{"invoke":0}]}}'`, 1, nil},
		"crashes":                  {`echo '{"status":"ok"}'; exit 3`, 2, []schema.Code{schema.OracleCrashed}},
		"hangs":                    {`sleep 600`, 2, []schema.Code{schema.OracleTimeout}},
		"says nothing":             {`true`, 2, []schema.Code{schema.OracleMalformed}},
		"has no witness":           {`echo '{"status":"violation"}'`, 2, []schema.Code{schema.OracleBadWitness}},
		"reads what is not locked": {`cat ./answer`, 2, []schema.Code{schema.OracleCrashed}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withProfile(t, quick)
			p.write("mine", "#!/bin/sh\n"+c.script+"\n")
			p.write("answer", `{"status":"ok"}`)
			p.edit("thesis.yaml", "default: {", "default: {oracles: [linearizable-kv, {name: mine, command: [./mine]}], timeouts: {oracle: 8s}, ")
			p.lock()
			v := p.run(c.exit)
			assert.Equal(t, c.code, codes(v))
			_, err := p.bundle(v.Run).ReadFile("world-0001/oracles/mine.out")
			assert.NoError(t, err, "the raw answer is kept")
		})
	}
}

func TestTheBytesThatWereHashedAreTheBytesThatRun(t *testing.T) {
	t.Parallel()
	p := withProfile(t, "worlds: 1, duration: 2s, faults: []")
	p.write("mine", "#!/bin/sh\necho '{\"status\":\"violation\",\"witness\":{\"ops\":[{\"invoke\":0}]}}'\n")
	p.edit("thesis.yaml", "default: {", "default: {oracles: [linearizable-kv, {name: mine, command: [./mine]}], ")
	p.lock()
	c := p.start("run")
	c.await("booting")
	p.write("mine", "#!/bin/sh\necho '{\"status\":\"ok\"}'\n")
	c.exits(1)
}
