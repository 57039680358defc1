package embedded

import (
	"fmt"
	"os"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/testimage"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// droppingRoot is an entrypoint like those of the official images.
const droppingRoot = `#!/bin/sh -e
if [ "$(id -u)" = 0 ]; then
  chown app /data
  exec gosu app "$0" "$@"
fi
id -un >/data/ran-as
echo reopened >/dev/stdout
exec "$@"
`

// withAccounts returns a project whose services, given as YAML, can take an image with the account app from *image.
func withAccounts(t *testing.T, services, workload, faults string) *harness.Project {
	t.Helper()
	testenv.NeedWorlds(t)
	p := harness.NewProject(t)
	testimage.SaveAs(t, p.Path("image.tar"), testimage.Pack(t, testimage.Image{
		Config: v1.Config{Entrypoint: []string{"/entry.sh"}, Cmd: []string{"sleep", "1000"}},
		Contents: testimage.Contents{
			Programs: []string{"gosu"},
			Applets:  strings.Fields("sh cat chown cut grep id ip nc pidof ping sleep stat touch unshare"),
			Files: map[string]testimage.File{
				"/entry.sh": {Text: droppingRoot}, "/data/": {}, "/tmp/": {Mode: 0o1777},
				"/setuid-id":  {From: testenv.NeedProgram(t, "id"), Mode: 0o4755},
				"/etc/passwd": {Text: "root:x:0:0::/root:\napp:x:70:71::/app:\nother:x:999:999::/other:\n"},
				"/etc/group":  {Text: "root:x:0:\nmail:x:8:\ncerts:x:9:app\n"},
			},
		},
	}), "accounts:1")
	p.Write("compose.yaml", "x-image: &image {x-thesis: {image: ./image.tar}}\nservices:\n"+services)
	p.Write("thesis.yaml", "version: 1\nworkload: {type: commands, "+workload+"}\n"+
		"profiles: {default: {worlds: 1, duration: 100ms, faults: ["+faults+"]}}\n")
	p.Lock()
	return p
}

func asUserWith(p *harness.Project, subids string) *harness.Project {
	p.Prefix = testenv.User{Subids: subids}.Prefix(p.T, p.Dir)
	return p
}

func TestWhoAServiceFromAnImageRunsAs(t *testing.T) {
	t.Parallel()
	const services = `
  db:
    <<: *image
    healthcheck: {test: pidof sleep}
    ulimits: {nofile: 1000000}
    post_start: [{command: [sh, -c, "echo $$(id -u) $$HOME >/tmp/hook"], user: other}]
  plain: {<<: *image, entrypoint: [sleep, "1000"], user: app, group_add: [mail], init: true, volumes: [/logs]}
  kept: {<<: *image, entrypoint: [sleep, "1000"]}
  strict:
    <<: *image
    entrypoint: [sleep, "1000"]
    user: "1234"
    security_opt: [no-new-privileges]
  net: {<<: *image, entrypoint: [sleep, "1000"], cap_drop: [all], cap_add: [net_admin, CAP_NET_RAW]}
  program: {x-thesis: {program: sleep}, image: x, entrypoint: [sleep, "1000"], cap_drop: [KILL], group_add: ["8"]}
`
	const held = "grep CapEff /proc/self/status | cut -f2"
	questions := []struct{ at, script, withOwners, single string }{
		{"db", "id -u; cat /data/ran-as /tmp/hook; stat -c %u /data /bin",
			"0 app 999 /other 70 0", "0 app 999 /other 0 0"},
		{"db", "echo $HOME; " + held, "/root 00000000a80425fb", ""},
		{"db", "kill -0 $(pidof sleep) && grep -c ' /proc proc ' /proc/mounts", "1", ""},
		{"db", "chown app /data && echo given", "given", ""},
		{"kept", "echo >/proc/1/fd/1 && echo logged", "logged", ""},
		{"db", "unshare -U true 2>/dev/null || echo refused", "refused", ""},
		{"plain", "echo $HOME; id -G; /setuid-id -u; " + held,
			"/app 71 8 9 0 0000000000000000", "/app 71 70 0000000000000000"},
		{"plain", "touch /file 2>/dev/null || touch /logs/file 2>/dev/null || echo may not", "may not", ""},
		{"strict", "echo $HOME; /setuid-id -u", "/ 1234", ""},
		{"net", held + "; ip address add 127.0.1.1/8 dev lo && ping -c1 db >/dev/null && echo pinged",
			"0000000000003000 pinged", ""},
		{"program", "id -G; " + held, "0 8 00000000000000db", "0 00000000000000db"},
	}
	var setup []string
	for i, q := range questions {
		script := fmt.Sprintf("echo answer %d: $(%s).", i, q.script)
		setup = append(setup, fmt.Sprintf(`{at: %s, run: [sh, -c, %q]}`, q.at, script))
	}
	const twoRanges = "tester:1000000:50\ntester:2000000:65536"
	for name, subids := range map[string]string{"root": "", "range": twoRanges, "single": ""} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withAccounts(t, services, "setup: ["+strings.Join(setup, ", ")+"], drivers: [{at: db, run: [id]}]", "")
			if name != "root" {
				p = asUserWith(p, subids)
			} else if os.Geteuid() != 0 {
				testenv.Need(t, "root", os.ErrPermission)
			}
			v := p.Run(0)
			log, err := p.Bundle(v.Run).ReadFile("world-0001/logs/" + schema.CommandsLog + ".log")
			require.NoError(t, err)
			for i, q := range questions {
				want := q.withOwners
				if name == "single" && q.single != "" {
					want = q.single
				}
				assert.Contains(t, string(log), fmt.Sprintf("answer %d: %s.", i, want))
			}
			plan := p.Thesis(0, "run", "--dry-run").Out.String()
			assert.Equal(t, name == "single", strings.Contains(plan, "images run with a single uid"), plan)
			assert.Equal(t, name == "single", strings.Contains(plan, "plain is not in the groups of group_add"), plan)
		})
	}
}

func TestAnUnknownUserIsRefusedBeforeTheBoot(t *testing.T) {
	t.Parallel()
	p := withAccounts(t, "  db: {<<: *image, user: ghost}", "drivers: [{at: db, run: [id]}]", "")
	require.Contains(t, p.Thesis(5, "run").Err.String(),
		"compose.yaml:3: db cannot run: the user ghost is not in the image's /etc/passwd")
}

func TestAWantOfRootIsNoFail(t *testing.T) {
	t.Parallel()
	const serve = "exec nc -ll -p 80 -e id"
	for name, c := range map[string]struct {
		script, driver, faults, call string
		code                         schema.Code
	}{
		"at the boot": {script: "chown 5 /data; " + serve, driver: "id", code: schema.WorldNotReady},
		"in a driver": {
			script: serve, driver: "gosu other id 2>/dev/null", code: schema.HostLacksPrivilege, call: "setgroups()",
		},
		"in a driver that exits 0": {
			script: serve, driver: "! gosu other id", code: schema.HostLacksPrivilege, call: "setgroups()",
		},
		"in a boot that goes on": {
			script: "gosu other touch /data/seeded || true; " + serve, driver: "nc db 80",
			code: schema.HostLacksPrivilege, call: "setgroups()",
		},
		"in a worker that is not missed": {
			script: "exec nc -ll -p 80 -e sh -c 'gosu other id; id'", driver: "nc db 80 | grep uid",
			code: schema.HostLacksPrivilege, call: "setgroups()",
		},
		"in a worker": {
			script: "exec nc -ll -p 80 -e sh -c 'chown 5:6 /data 2>/dev/null && id'", driver: "nc db 80 | grep uid",
			code: schema.HostLacksPrivilege, call: `(5, 6) by "`,
		},
		"at a restart": {
			script: "[ ! -e /data/ran ] || chown 5 /data; touch /data/ran; " + serve,
			driver: "nc db 80 || true", faults: "proc.kill(db)@0ms..50ms", code: schema.HostLacksPrivilege,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := withAccounts(t,
				fmt.Sprintf("  db: {<<: *image, entrypoint: [sh, -ec, %q], expose: [80]}\n", c.script)+
					"  tester: {<<: *image, entrypoint: [sleep, '1000']}",
				fmt.Sprintf("drivers: [{at: tester, run: [sh, -c, %q]}]", c.driver), c.faults)
			reasons := asUserWith(p, "").Run(2).Worlds[0].Reasons
			why := reasons[len(reasons)-1]
			require.Equal(t, c.code, why.Code, reasons)
			assert.Contains(t, why.Message, "in place of root")
			assert.Contains(t, why.Message, c.call)
			if name == "in a driver" {
				assert.Equal(t, schema.CommandsLog, why.Node)
			}
			assert.Contains(t, why.Hint, "echo tester:100000:65536 | sudo tee -a /etc/subuid /etc/subgid")
		})
	}
	t.Run("in a probe whose pipe hides it", func(t *testing.T) {
		t.Parallel()
		p := withAccounts(t, "  db: {<<: *image}", "drivers: [{at: db, run: [id]}]", "")
		p.Write("thesis.yaml", p.Read("thesis.yaml")+
			"promises: {p: {always: {at: db, run: [sh, -c, 'gosu other id | grep -c uid || true'], equals: 1}}}\n")
		p.Lock()
		assert.Contains(t, harness.Codes(asUserWith(p, "").Run(2)), schema.HostLacksPrivilege)
	})
	t.Run("but another failure is", func(t *testing.T) {
		t.Parallel()
		p := withAccounts(t, "  db: {<<: *image, entrypoint: [sh, -c, 'chown 5 /data; exec sleep 1000'], "+
			"healthcheck: {test: pidof sleep}}", "drivers: [{at: db, run: [sh, -c, 'exit 1']}]", "")
		asUserWith(p, "").Run(1)
	})
}
