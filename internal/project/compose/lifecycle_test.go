package compose

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/thesis/thesis/internal/system"
)

func TestLifecycle(t *testing.T) {
	type life = system.Lifecycle
	for keys, want := range map[string]struct {
		restart bool
		life    life
	}{
		`restart: "no"`:           {},
		"restart: unless-stopped": {restart: true},
		"restart: on-failure":     {true, life{OnFailure: true}},
		"restart: on-failure:9, deploy: {restart_policy: {condition: on-failure, max_attempts: 2}}": {
			true, life{OnFailure: true, Attempts: 2},
		},
		"restart: always, deploy: {restart_policy: {condition: none}}": {},
		"deploy: {restart_policy: {condition: any}}":                   {restart: true},
		"restart: always, x-thesis: {may_exit: true}":                  {true, life{MayExit: true}},
		"stop_signal: int, stop_grace_period: 0s":                      {false, life{StopSignal: syscall.SIGINT, StopGrace: new(time.Duration(0))}},
		"stop_signal: SIGRTMIN+3":                                      {false, life{StopSignal: 37}},
		`stop_signal: "28"`:                                            {false, life{StopSignal: 28}},
		`post_start: [{command: "a 'b c'", user: root, working_dir: /w, environment: [B=2, A=1]}], pre_stop: [{command: [d]}]`: {
			false, life{
				PostStart: []system.Hook{{Command: []string{"a", "b c"}, User: "root", WorkingDir: "/w", Env: []string{"A=1", "B=2"}}},
				PreStop:   []system.Hook{{Command: []string{"d"}, Env: []string{}}},
			},
		},
	} {
		svc := load(t, "services: {a: {image: x, "+keys+"}}").Services[0]
		assert.Equal(t, want.restart, svc.Restart, keys)
		assert.Equal(t, want.life, svc.Lifecycle, keys)
	}
}

func TestMistakesInTheLifecycle(t *testing.T) {
	for keys, message := range map[string]string{
		"stop_signal: SIGNONE":                          "stop_signal is not a signal",
		`stop_signal: "65"`:                             "stop_signal is not a signal",
		"deploy: {restart_policy: {condition: onfail}}": "unknown restart condition",
		"post_start: [{command: []}]":                   "a post_start hook has no command",
		"pre_stop: [{command: a, working_dir: b}]":      "the working_dir of a pre_stop hook is not an absolute path",
	} {
		_, err := Load(t.Context(), Options{Dir: project(t, one+"    "+keys+"\n")})
		assert.ErrorContains(t, err, "compose.yaml:4: service a: "+message)
	}
}
