package embedded

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// withBuildah returns a project whose PATH has no other builder, and whose storage is its own.
func withBuildah(t *testing.T) *harness.Project {
	p := harness.NewProject(t)
	require.NoError(t, os.Mkdir(p.Path("bin"), 0o755))
	for _, name := range []string{"buildah", "newuidmap", "newgidmap", "sh", "mount", "mknod", "setpriv"} {
		require.NoError(t, os.Symlink(testenv.NeedProgram(t, name), p.Path("bin/"+name)))
	}
	p.Write("storage.conf", fmt.Sprintf("[storage]\ndriver = 'vfs'\ngraphroot = %[1]q\nrootless_storage_path = %[1]q\n"+
		"runroot = %q\n", p.Path("storage"), p.Path("running")))
	return p.With("PATH="+p.Path("bin")+":"+harness.Bin, "CONTAINERS_STORAGE_CONF="+p.Path("storage.conf"),
		"BUILDAH_ISOLATION=chroot", "XDG_RUNTIME_DIR="+p.Dir, "XDG_CACHE_HOME="+p.Path("cache"))
}

func TestAnOrdinaryUserBuildsWithBuildah(t *testing.T) {
	t.Parallel()
	testenv.NeedWorlds(t)
	p := withBuildah(t).With("TOKEN=hush-hush")
	busybox, err := os.ReadFile(testenv.NeedProgram(t, "busybox"))
	require.NoError(t, err)
	p.Write("base/Dockerfile", "FROM scratch\nCOPY busybox /bin/sh\nCOPY busybox /bin/sleep\n")
	require.NoError(t, os.WriteFile(p.Path("base/busybox"), busybox, 0o755))
	p.Write("app/version", "one\n")
	p.Write("app/ignored", "")
	p.Write("app/.dockerignore", "ignored")
	p.Write("compose.yaml", `services:
  base: {image: shop-base, build: ./base, profiles: [build]}
  app:
    build:
      context: ./app
      args: {TEXT: "a, 'b' $$c"}
      secrets: [token]
      dockerfile_inline: |
        FROM shop-base
        ARG TEXT
        RUN --mount=type=bind,target=/src --mount=type=secret,id=token \
          read v </src/version; read s </run/secrets/token; echo $$s; \
          echo $$v /src/* "$$TEXT" $${#s} >/said; [ $$v != bad ]
        HEALTHCHECK --interval=100ms CMD read said </said
    command: sh -c 'read said </said; echo $$said; exec sleep 1000'
  stored: {image: by-hand, pull_policy: never, command: sleep 1000, depends_on: {app: {condition: service_healthy}}}
secrets: {token: {environment: TOKEN}}
`)
	p.Write("thesis.yaml", `version: 1
workload: {type: commands, drivers: [{run: [sleep, "0"], at: stored}]}
profiles: {default: {worlds: 1, duration: 100ms, timeouts: {boot: 2m}, faults: []}}
`)
	p.Lock()
	p.Prefix = testenv.User{Subids: testenv.WithRange}.Prefix(t, p.Dir)
	byHand := *p
	byHand.Prefix = append(slices.Clip(p.Prefix), "sh", "-c", "buildah build --tag by-hand base")
	byHand.Thesis(0)

	built := func(version string) schema.Digest {
		v := p.Run(0, "--backend", "embedded")
		log, err := p.Bundle(v.Run).ReadFile("world-0001/logs/app.log")
		require.NoError(t, err)
		assert.Equal(t, version+" /src/version a, 'b' $c 9", strings.TrimSpace(string(log)))
		return v.System.Services[0].Digest
	}
	first := built("one")
	assert.Equal(t, first, built("one"), "the steps ran again, at another time")
	p.Write("app/version", "two\n")
	assert.NotEqual(t, first, built("two"))

	p.Write("app/version", "bad\n")
	why := p.Run(2, "--backend", "embedded").Reasons[0]
	assert.Equal(t, schema.ImageBuildFailed, why.Code)
	assert.Contains(t, why.Message, "\n***\n")

	require.NoError(t, os.Remove(p.Path("bin/buildah")))
	assert.Contains(t, p.Thesis(5, "run", "--dry-run", "--backend", "embedded").Err.String(),
		"x-thesis: {image: ./app.tar}")
}
