package docker

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv/registry"
	"github.com/thesis/thesis/pkg/schema"
)

func TestOnEveryEngineImagesAreBuiltOnEachOtherWithASecret(t *testing.T) {
	t.Parallel()
	const secret = "never-to-be-shown"
	data := registry.Start(t, enginePID(t), registry.Token).
		Push(t, "public/data", registry.Image{Files: map[string]string{"pulled": "pulled\n"}})
	p := withServices(t, `
  app:
    x-thesis: {job: true}
    build:
      additional_contexts: {tool: "service:tool"}
      secrets: [token]
      dockerfile_inline: |
        FROM shared-base AS shared-base
        COPY --from=tool /pulled /
        RUN --mount=type=secret,id=token read t </run/secrets/token; echo using $$t; echo $${#t} >/length; exit ${STATUS}
    command: sh -c 'read a </pulled; read b </length; echo $$ORIGIN $$a $$b'
  base: {image: shared-base, profiles: [build], build: {dockerfile_inline: "FROM ${IMAGE}\nENV ORIGIN=base"}}
  tool: {scale: 0, build: {dockerfile_inline: FROM `+data+`}}
secrets:
  token: {environment: TOKEN}`).With("TOKEN=" + secret)
	require.Equal(t, "base pulled 17\n", logOf(p, p.With("STATUS=0").Run(0), "app"))

	why := p.With("STATUS=9").Run(2).Reasons[0]
	require.Equal(t, schema.ImageBuildFailed, why.Code)
	require.Contains(t, why.Message, "its last output:\nusing ***")
	require.NoError(t, filepath.WalkDir(p.Path(".prothesis"), func(path string, _ fs.DirEntry, err error) error {
		if text, _ := os.ReadFile(path); err == nil {
			require.NotContains(t, string(text), secret, path)
		}
		return err
	}))
}
