package compose

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestWhatABuildIsGiven(t *testing.T) {
	t.Setenv("SSH_AUTH_SOCK", "/agent")
	sys := load(t, `
services:
  a:
    build:
      context: https://example.test/app.git#main
      dockerfile: ci/Dockerfile
      args: {PLAIN: literal, KEY: "Bearer ${TOKEN}"}
      secrets: [npm, {source: token, target: id}, unset]
      ssh: [deploy=key, default]
      additional_contexts: {files: sub, image: "docker-image://alpine"}
      no_cache_filter: [late]
      shm_size: 1mb
      ulimits: {nofile: 9}
      labels: {team: ours}
      platforms: [linux/386]
      cache_from: [app, "type=registry,ref=cache", "type=local,src=.cache"]
secrets:
  npm: {file: key}
  token: {environment: TOKEN}
  unset: {environment: NEVER_SET}
-- .env --
TOKEN=hush-hush
-- key --
-- sub/file --
`)
	require.NoError(t, sys.Unmet(onDocker))
	key := filepath.Join(sys.Dir, "key")
	require.Equal(t, &system.Build{
		Context: "https://example.test/app.git#main", Dockerfile: "ci/Dockerfile", ExtraHosts: []string{},
		Args:   map[string]string{"PLAIN": "literal", "KEY": "Bearer hush-hush"},
		Hidden: map[string]string{"hush-hush": "TOKEN"},
		Secrets: []system.BuildSecret{
			{ID: "npm", Name: "npm", File: key}, {ID: "id", Name: "token", Value: "hush-hush", Variable: "TOKEN"},
			{ID: "unset", Name: "unset", Variable: "NEVER_SET"},
		},
		SSH: []system.SSHAgent{{ID: "default", Path: "/agent"}, {ID: "deploy", Path: key}},
		Contexts: []system.NamedContext{
			{Name: "files", Source: filepath.Join(sys.Dir, "sub")}, {Name: "image", Source: "docker-image://alpine"},
		},
		NoCacheStages: []string{"late"}, ShmSize: 1 << 20, Ulimits: []system.Ulimit{{Name: "nofile", Soft: 9, Hard: 9}},
		Labels: map[string]string{"team": "ours"}, Platform: "linux/386", CacheFrom: []string{"app", "cache"},
		Dir: sys.Dir,
	}, sys.Services[0].Build)
	require.Contains(t, sys.NotesOn(onDocker)[0], "the variable NEVER_SET is not set")

	sys.Services[0].Build.Args = nil
	digested, err := json.Marshal(sys.Essence())
	require.NoError(t, err)
	require.NotRegexp(t, "hush|/agent|ours|386", string(digested))
}

func TestABuildThatCannotBeMadeIsRefused(t *testing.T) {
	const others = "  b: {image: b, profiles: [idle], build: {dockerfile_inline: FROM a}}\n" +
		"  c: {profiles: [idle], build: {dockerfile_inline: x, privileged: true}}\n" +
		"secrets: {gone: {file: gone}, outside: {external: true}}\n"
	for keys, want := range map[string]string{
		"additional_contexts: {x: 'service:b'}":      "compose.yaml:2: images are built on each other: a -> b -> a",
		"additional_contexts: {x: 'service:c'}":      "compose.yaml:4: service c: build.privileged cannot be honoured",
		"additional_contexts: {x: 'service:d'}":      `compose.yaml:2: service a: no service "d" is built`,
		"additional_contexts: {x: gone}":             "compose.yaml:2: service a: the build context gone does not exist",
		"additional_contexts: {x: compose.yaml}":     "the build context compose.yaml is a file",
		"additional_contexts: {x: 'oci-layout://x'}": "cannot build from a context that starts with oci-layout:",
		"secrets: [other]":                           `compose.yaml:2: service a is built with the unknown secret "other"`,
		"secrets: [gone]":                            "compose.yaml:5: secret gone: there is no file gone",
		"secrets: [outside]":                         "compose.yaml:5: secret outside: a build can read a secret only from",
		"ssh: [default]":                             "SSH_AUTH_SOCK is not set",
		"context: 'git@example.test:app.git'":        "SSH_AUTH_SOCK is not set",
		"ssh: [deploy=gone]":                         "the SSH key gone does not exist",
		"ulimits: {nofiles: 1}":                      `unknown ulimit "nofiles"`,
		"platforms: [linux/arm64]":                   "build.platforms lacks the service's platform",
	} {
		text := "services:\n  a: {image: a, platform: linux/amd64, build: {dockerfile_inline: x, " + keys + "}}\n" + others
		sys, err := Load(t.Context(), Options{Dir: project(t, text), Env: map[string]string{"SSH_AUTH_SOCK": ""}})
		if err == nil {
			err = sys.Unmet(onDocker)
		}
		require.ErrorContains(t, err, want, keys)
	}
}
