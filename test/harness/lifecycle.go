package harness

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
)

// The worker exits when it loses db. Its hook and those of web leave lines in a volume, and web exits only on SIGUSR1.
const lifecycleCompose = `services:
  db:
    image: IMAGE
    x-thesis: {program: redis-server}
    entrypoint: [redis-server, --protected-mode, "no", --save, ""]
    healthcheck: {test: [CMD, redis-cli, ping], interval: 1s}
  worker:
    image: IMAGE
    x-thesis: {program: sh}
    entrypoint: [sh, -c, 'redis-cli -h db blpop jobs 0; exit 3']
    restart: on-failure
    healthcheck: {test: [CMD, redis-cli, -h, db, ping], interval: 1s}
    depends_on: {db: {condition: service_healthy}}
  web:
    image: IMAGE
    x-thesis: {program: sh}
    entrypoint: [sh, -c, 'trap "echo stopped >>/seen/all; exit" USR1; sleep 1000 & wait']
    stop_signal: USR1
    volumes: [seen:/seen]
    healthcheck: {test: [CMD, sh, -c, exit], interval: 1s}
    post_start:
      - {command: [sh, -c, 'echo "$$WORD in $$PWD" >>all'], working_dir: /seen, environment: {WORD: started}}
      - {command: [sh, -c, 'test $$(id -u) = 1234'], user: "1234"}
    pre_stop: [{command: [sh, -c, 'echo stopping >>/seen/all']}]
  tester:
    image: IMAGE
    x-thesis: {program: sleep}
    entrypoint: [sleep, "1000"]
    volumes: [seen:/seen]
volumes: {seen: {}}
`

const lifecycleTest = `version: 1
workload:
  type: commands
  drivers:
    - name: poke
      at: tester
      run: [sh, -c, 'redis-cli -h db ping; redis-cli -h web ping; echo $(cat /seen/all); sleep 0.3']
profiles:
  default:
    worlds: 1
    duration: 1s
    faults: [proc.kill(db)@100ms..400ms, proc.restart(web)@100ms..400ms]
`

// WithLifecycle gives a project a restart policy, hooks and a stop signal. Its services run an image.
func (p *Project) WithLifecycle(image string) *Project {
	testenv.NeedProgram(p.T, "redis-server")
	p.Write("compose.yaml", strings.ReplaceAll(lifecycleCompose, "IMAGE", image))
	p.Write("thesis.yaml", lifecycleTest)
	p.Lock()
	return p
}

// RequireLifecycleIsHonoured runs a project from WithLifecycle.
func RequireLifecycleIsHonoured(t *testing.T, p *Project, backend string) schema.RunVerdict {
	v := p.Run(0, "--backend", backend)
	var kinds []string
	for _, n := range v.Worlds[0].Notes {
		kinds = append(kinds, n.Kind)
	}
	require.Contains(t, kinds, "restarts")
	assert.Contains(t, v.Worlds[0].Notes[slices.Index(kinds, "restarts")].Text, "worker was restarted")
	assert.NotContains(t, kinds, "hook-failed")
	assert.NotContains(t, kinds, "killed-after-grace")
	log, err := p.Bundle(v.Run).ReadFile("world-0001/logs/thesis-commands.log")
	require.NoError(t, err)
	assert.Contains(t, string(log), "] started in /seen stopping stopped started in /seen\n")
	return v
}
