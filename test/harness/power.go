package harness

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

// PowerPrograms are what the image of WithPowerLosses needs.
var PowerPrograms = []string{"sh", "sync", "sleep", "mkdir", "ls", "wc", "redis-server"}

// WithPowerLosses returns a project, not yet locked, whose services all lose power. One is a Redis that never syncs.
// Each other counts its folders at a start. Then, again and again, it makes one, runs its $SYNC, and says "acked". The
// folders of the service named probed are made by a command that is run in it. The service named helped has a
// helper, which loses no power, sync their volume for it. The Compose file has the word IMAGE.
func WithPowerLosses(t *testing.T) *Project {
	t.Helper()
	testenv.NeedWorlds(t)
	testenv.NeedFUSE(t)
	testenv.NeedProgram(t, "redis-server")
	p := NewProject(t)
	p.Write("step.sh", `mkdir /data/d$(ls /data | wc -l) && echo >>/other && $SYNC && echo acked >/proc/1/fd/1`)
	p.Write("ask.sh", `echo >/mail/ask; while [ -s /mail/ask ]; do sleep 0.05; done`)
	p.Write("compose.yaml", `x-store: &store
  image: IMAGE
  x-thesis: {program: sh}
  entrypoint: [sh, -c, 'echo found $$(ls /data | wc -l); while sleep 0.05; do [ $$IDLE ] || sh /step.sh; done']
  volumes: [/data, ./step.sh:/step.sh:ro]
services:
  db:
    image: IMAGE
    x-thesis: {program: redis-server}
    entrypoint: redis-server --protected-mode no --dir /data --appendonly yes --appendfsync no
    volumes: [/data]
  sync: {<<: *store, environment: {SYNC: sync}}
  syncfs: {<<: *store, environment: {SYNC: sync -f /data}}
  probed: {<<: *store, environment: {SYNC: sync, IDLE: y}}
  ext4: {<<: *store, environment: {SYNC: sync /other}}
  posix: {<<: *store, environment: {SYNC: sync /other}}
  memory: {<<: *store, environment: {SYNC: sync -f /dev/shm}}
  helped: {<<: *store, environment: {SYNC: sh /ask.sh}, volumes: [both:/data, mail:/mail, ./step.sh:/step.sh:ro, ./ask.sh:/ask.sh:ro]}
  helper:
    <<: *store
    entrypoint: [sh, -c, 'while sleep 0.05; do if [ -s /mail/ask ]; then sync; : >/mail/ask; fi; done']
    volumes: [both:/data:ro, mail:/mail]
volumes: {both: {}, mail: {}}
`)
	p.Write("thesis.yaml", `version: 1
nodes: [db]
client: {type: redis, port: 6379}
workload: {type: set, clients: 2, rate: 100}
groups: {scripts: [sync, syncfs, probed, posix, memory, helped], others: [ext4]}
promises: {steps: {always: {run: [sh, /step.sh], at: probed, equals: "", timeout: 1m}}}
profiles:
  default:
    worlds: 1
    duration: 500ms
    timeouts: {boot: 2m, window: 1m}
    scenario: {file: s.js, kinds: [disk.power]}
`)
	// The second step that is seen began after the load did, so it is not durable unasked.
	p.Write("s.js", `const stores = ["sync", "syncfs", "probed", "ext4", "posix", "memory", "helped"];
thesis.heal(); // A wait looks back no further than this.
for (const on of stores) {
  thesis.waitForLog(/^acked/, {on});
  thesis.waitForLog(/^acked/, {on});
}
const since = thesis.inject("disk.power(scripts)");
thesis.inject("disk.power(ext4, fs=ext4)");
thesis.inject("disk.power(db)");
thesis.heal();
for (const on of stores) {
  assert(thesis.waitForLog(/^found/, {on, since}).ok, "it started again");
}
`)
	return p
}

// RequirePowerLosses runs the project of WithPowerLosses.
func RequirePowerLosses(t *testing.T, p *Project, backend string) {
	t.Helper()
	p.Lock()
	v := p.Run(1, "--backend", backend, "--junit", "junit.xml")
	for service, keeps := range map[string]bool{
		"sync": true, "syncfs": true, "probed": true, "ext4": true, "helped": true, "posix": false, "memory": false,
	} {
		log, err := p.Bundle(v.Run).ReadFile("world-0001/logs/" + service + ".log")
		require.NoError(t, err)
		lives := regexp.MustCompile(`(?s)^found 0\n(.*)found (\d+)\n`).FindStringSubmatch(string(log))
		require.NotNil(t, lives, "%s: %+v\n%q", service, v.Worlds[0].Reasons, log)
		acked, found := strings.Count(lives[1], "acked"), number(t, lives[2])
		assert.Positive(t, acked, service)
		assert.Equal(t, keeps, found >= acked, "%s found %d folders of %d", service, found, acked)
	}

	lost := v.Worlds[0].Violations[0]
	require.Len(t, lost.Suspects.Faults, 3)
	var paths []string
	for _, s := range lost.Suspects.Faults {
		assert.True(t, s.Lasting)
		assert.Positive(t, s.HealedBefore)
		assert.Empty(t, s.Details[schema.DetailSyncsUnseen])
		paths = append(paths, s.Details["paths_undone"]...)
	}
	p.Thesis(0, "report", v.Run, "-o", "report.html")
	for _, shown := range []string{strings.Join(paths, "\n"), p.Read("junit.xml"), p.Read("report.html")} {
		assert.Regexp(t, `db:/data/appendonlydir/\S+\.aof: \d+ bytes lost`, shown)
		assert.Regexp(t, `posix:/data/d\d+: creation undone`, shown)
	}
}

func number(t *testing.T, digits string) int {
	n, err := strconv.Atoi(digits)
	require.NoError(t, err)
	return n
}
