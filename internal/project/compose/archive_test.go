package compose

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestAnArchiveReplacesImageAndBuild(t *testing.T) {
	sys := load(t, `
include: [sub/more.yaml]
services:
  alone: {x-thesis: {image: ./app.tar}}
  built: {image: app, build: ./absent, x-thesis: {image: app.tar}}
  extending: {extends: {file: lib/base.yaml, service: base}}
  user: {image: app}
-- app.tar --
-- sub/more.yaml --
services: {included: {x-thesis: {image: ./layout}}}
-- sub/layout/index.json --
-- lib/base.yaml --
services: {base: {x-thesis: {image: ./base.tar}}}
-- lib/base.tar --
`)
	require.NoError(t, sys.Unmet(onDocker))
	paths := map[string]string{}
	for _, svc := range sys.Services {
		assert.Nil(t, svc.Build)
		paths[svc.Name], _ = filepath.Rel(sys.Dir, svc.Archive)
	}
	assert.Equal(t, map[string]string{
		"alone": "app.tar", "built": "app.tar", "user": "app.tar", "extending": "lib/base.tar", "included": "sub/layout",
	}, paths)
	assert.Equal(t, "app.tar", sys.Services[1].ImageSource())
	assert.Equal(t, []string{"layout"}, system.ArchivesIn(filepath.Join(sys.Dir, "sub"), sys.Services))
	assert.Empty(t, system.ArchivesIn(filepath.Join(sys.Dir, "app.tar"), sys.Services), "it is mounted for its own sake")
}

func TestAMissingArchiveMattersOnlyWhereItWouldRun(t *testing.T) {
	sys := load(t, `
services:
  a:
    x-thesis:
      program: sh
      image: ./app.tar
`)
	assert.ErrorContains(t, sys.Unmet(onDocker), "compose.yaml:5: service a: cannot read the archive app.tar: no such file")
	assert.NoError(t, sys.Unmet(onEmbedded))
}

func TestASeedLeavesOutTheArchivesInIt(t *testing.T) {
	sys := load(t, `
services:
  a: {volumes: [".:/app"], x-thesis: {image: ./dist/app.tar}}
-- dist/app.tar --
`)
	assert.Equal(t, []string{"dist/app.tar"}, sys.Volumes[0].Omit)
}

func TestABuildOnAnArchiveIsRefused(t *testing.T) {
	for _, app := range []string{
		`{dockerfile_inline: "FROM base:latest"}`,
		`{dockerfile_inline: "FROM x", additional_contexts: {x: "docker-image://base"}}`,
		`{dockerfile_inline: "FROM idle"}`,
	} {
		sys := load(t, `
services:
  base: {image: base, x-thesis: {image: ./base.tar}}
  idle: {image: idle, profiles: [idle], build: {dockerfile_inline: "FROM base"}}
  app: {build: `+app+`}
-- base.tar --
`)
		assert.ErrorContains(t, sys.Unmet(onDocker), "is built on the image of base, which is an archive", app)
	}
}
