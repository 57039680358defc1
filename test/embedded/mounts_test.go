package embedded

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// Each job fails the world unless it sees what it would under Compose.
// So does the shell, if its input ends.
const mountsCompose = `
x-job: &job {program: ./check.sh, job: true}
services:
  main:
    x-thesis: {program: redis-server}
    command: [--protected-mode, "no"]
    tmpfs: TOP
  tmpfs-above:
    x-thesis: *job
    command: ['test -s link && touch TOP/new && ! touch check.sh && ! test -e .prothesis']
    tmpfs: TOP
  tmpfs-at:
    x-thesis: *job
    command: ['test -L link && test -s link && touch new && ! test -e .prothesis']
    tmpfs: [TOP, "${PWD}"]
  volume-at:
    x-thesis: *job
    command: ['touch made']
    volumes: ["shared:${PWD}"]
  volume-above:
    x-thesis: {program: /bin/sh, job: true}
    working_dir: /
    command: ["${PWD}/check.sh", 'test -e TOP/made && ! touch TOP/made']
    volumes: ["shared:TOP:ro"]
    depends_on: {volume-at: {condition: service_completed_successfully}}
  seeded:
    x-thesis: *job
    command: ['test -s /app/check.sh && rm /app/check.sh && ! test -e /app/modules/m']
    volumes: [.:/app, /app/modules]
  waiting:
    x-thesis: {program: /bin/sh}
    tty: true
    volumes: [/etc/localtime:/etc/localtime:ro, /etc/timezone:/etc/timezone:ro]
volumes: {shared: }
`

func TestMountsOverAndOfTheProject(t *testing.T) {
	testenv.NeedWorlds(t)
	testenv.NeedProgram(t, "redis-server")
	harness.AsEachUser(t, func(t *testing.T, as func(*harness.Project) *harness.Project) {
		p := harness.NewProject(t)
		p.Write("compose.yaml", strings.ReplaceAll(mountsCompose, "TOP", filepath.Dir(p.Dir)))
		p.Write("check.sh", "#!/bin/sh\neval \"$1\"\n")
		p.Write("modules/m", "")
		require.NoError(t, os.Chmod(p.Path("check.sh"), 0o755))
		require.NoError(t, os.Symlink("check.sh", p.Path("link")))
		p.Write("thesis.yaml", `{version: 1, nodes: [main], client: {type: redis, port: 6379},
  workload: {rate: 200, clients: 3}, profiles: {default: {worlds: 1, duration: 500ms, faults: []}}}`)
		p = as(p)
		p.Lock()
		const note = "./ is a seed"
		require.Contains(t, p.Thesis(0, "run", "--dry-run", "--backend", "embedded").Out.String(), note)
		require.Contains(t, p.Thesis(0, "run", "--dry-run", "--backend", "embedded", "--json").Out.String(), note)
		first := p.Run(0, "--backend", "embedded", "--junit", p.Path("junit.xml"))
		second := p.Run(0, "--backend", "embedded", "--summary", p.Path("summary.md"))
		require.Equal(t, first.System.Digest, second.System.Digest, "reports are no part of the system")
		p.Edit("compose.yaml", "touch made", "exit 1")
		require.Contains(t, p.Thesis(2, "run", "--backend", "embedded").Out.String(), note)
	})
}

func TestOldDataInASeedIsNoFail(t *testing.T) {
	testenv.NeedWorlds(t)
	testenv.NeedProgram(t, "redis-server")
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("compose.yaml", `services:
  main:
    x-thesis: {program: redis-server}
    command: [--protected-mode, "no", --dir, /data, --appendonly, "yes"]
    volumes: [./data:/data]`)
	p.Write("thesis.yaml", `{version: 1, nodes: [main], client: {type: redis, port: 6379},
  workload: {rate: 200, clients: 3}, profiles: {default: {worlds: 1, duration: 500ms, faults: []}}}`)
	p.Write("data/appendonly.aof", "*3\r\n$3\r\nSET\r\n$2\r\nk1\r\n$6\r\n987654\r\n")
	p.Lock()
	v := p.Run(2, "--backend", "embedded")
	require.Contains(t, harness.Codes(v), schema.WorldNotFresh)
	p.Edit("data/appendonly.aof", "k1", "me")
	p.Run(0, "--backend", "embedded")
}

func TestASeedKeepsItsOwnersAndTimes(t *testing.T) {
	testenv.NeedWorlds(t)
	testenv.NeedProgram(t, "redis-server")
	testenv.NeedProgram(t, "gosu")
	if os.Geteuid() != 0 {
		testenv.Need(t, "root", os.ErrPermission)
	}
	t.Parallel()
	p := harness.NewProject(t)
	p.Write("compose.yaml", `services:
  main: {x-thesis: {program: redis-server}, command: [--protected-mode, "no"]}
  root:
    x-thesis: {program: /bin/sh, job: true}
    command: [-ec, 'test $$(stat -c %Y /data/old) = 1000; touch /data/a; gosu 999:999 touch /data/b']
    volumes: [./data:/data]
  named:
    x-thesis: {program: /bin/touch, job: true}
    user: "999:999"
    command: [/data/c]
    volumes: [./other:/data]`)
	p.Write("thesis.yaml", `{version: 1, nodes: [main], client: {type: redis, port: 6379},
  workload: {rate: 200, clients: 3}, profiles: {default: {worlds: 1, duration: 500ms, faults: []}}}`)
	for _, dir := range []string{"data", "other"} {
		p.Write(dir+"/old", "")
		require.NoError(t, os.Chtimes(p.Path(dir+"/old"), time.Time{}, time.Unix(1000, 0)))
		require.NoError(t, os.Chown(p.Path(dir), 999, 999))
	}
	p.Lock()
	p.Run(0, "--backend", "embedded")
}
