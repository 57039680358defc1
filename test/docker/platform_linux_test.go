package docker

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/backend/docker/engine"
	imageplatform "github.com/thesis/thesis/internal/image/platform"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/dockertest"
	"github.com/thesis/thesis/internal/testenv/registry"
	"github.com/thesis/thesis/pkg/schema"
	"github.com/thesis/thesis/test/harness"
)

// platformProgram is a program that prints its processor, and can run here.
func platformProgram(t *testing.T, arch string) []byte {
	path := filepath.Join(t.TempDir(), arch)
	build := exec.CommandContext(t.Context(), "go", "build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w",
		"-o", path, "./testdata/platform")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=", "GOARCH="+arch)
	out, err := build.CombinedOutput()
	require.NoError(t, err, string(out))
	if exec.CommandContext(t.Context(), path).Run() != nil {
		testenv.Need(t, "a host that runs programs for "+arch, errors.New("use Linux on amd64"))
	}
	program, err := os.ReadFile(path)
	require.NoError(t, err)
	return program
}

func platformImage(arch string, program []byte) registry.Image {
	return registry.Image{
		Architecture: arch, Files: map[string]string{"only-" + arch: string(program)},
		Config: oci.ImageConfig{Cmd: []string{"/only-" + arch}},
	}
}

func TestOnEveryEngineAServiceRunsOnItsPlatformOrNotAtAll(t *testing.T) {
	t.Parallel()
	r := registry.Start(t, enginePID(t), registry.Open)
	own := platformProgram(t, "amd64")
	// No emulator claims a program for this processor.
	const machineAt = 18
	alien := append([]byte{}, own...)
	binary.LittleEndian.PutUint16(alien[machineAt:], uint16(elf.EM_VAX))
	several := r.Push(t, "several", platformImage("amd64", own), platformImage("386", platformProgram(t, "386")),
		platformImage("s390x", alien))
	single := r.Push(t, "single", platformImage("amd64", own))

	p := withServices(t, `
  a: {image: `+several+`, platform: linux/386, x-thesis: {job: true}}
  b: {image: `+several+`, x-thesis: {job: true}}
  c: {image: `+single+`, platform: linux/x86_64, x-thesis: {job: true}}`)
	v := p.Run(0)
	digests := map[string]schema.Digest{}
	for _, s := range v.System.Services {
		digests[s.Name] = s.Digest
	}
	for name, want := range map[string]string{"a": "386\n", "b": "amd64\n", "c": "amd64\n"} {
		assert.Equal(t, want, logOf(p, v, name), name)
	}
	assert.NotEqual(t, digests["a"], digests["b"])
	assert.Equal(t, digests["c"], digests["b"], "an index adds nothing to what runs")

	p.Edit("compose.yaml", "linux/386", "linux/s390x")
	why := p.Run(2).Worlds[0].Reasons[0]
	assert.Equal(t, schema.HostUnfit, why.Code)
	assert.Contains(t, why.Message, "cannot execute")

	for _, lacking := range []string{several + ", platform: linux/arm64", single + ", platform: linux/386"} {
		p := withServices(t, "\n  a: {image: "+lacking+"}")
		assert.Equal(t, []schema.Code{schema.ImageUnavailable}, harness.Codes(p.Run(2)), lacking)
	}
}

func TestOnEveryEngineABuildNeedsBasesOfItsPlatform(t *testing.T) {
	t.Parallel()
	r, e := registry.Start(t, enginePID(t), registry.Open), dockertest.Connect(t, testenv.NeedDocker(t))
	own, other := platformImage("amd64", []byte("own")), platformImage("arm64", []byte("other"))
	single, several := r.Push(t, "base-single", own), r.Push(t, "base-several", own, other)
	build := func(file string) (engine.Image, error) {
		return e.Build(t.Context(), system.Build{Context: t.TempDir(), Inline: file}, "linux/arm64", func(string) {})
	}
	const copied = "\nCOPY --from=0 /only-amd64 /"
	for _, file := range []string{"FROM " + single, "FROM " + single + "\nFROM scratch" + copied} {
		_, err := build(file)
		require.ErrorContains(t, err, single+", which is for linux/amd64, not for linux/arm64", file)
		assert.Equal(t, schema.ImageUnavailable, schema.ReasonOf(err, schema.HostError).Code)
	}
	for _, base := range []string{"scratch", several} {
		image, err := build("FROM --platform=$BUILDPLATFORM " + single + "\nFROM " + base + copied)
		require.NoError(t, err, base)
		assert.True(t, imageplatform.Serves(image.Platform, "linux/arm64"), base)
	}
}

// The digest is written out, so that every engine and store must agree on it.
func TestOnEveryEngineAnImageHasOneDigest(t *testing.T) {
	t.Parallel()
	image := registry.Image{Architecture: "arm64", Files: map[string]string{"a": "b"}, Config: oci.ImageConfig{
		User: "7", Env: []string{"A=b"}, Cmd: []string{"c"}, Volumes: map[string]struct{}{"/d": {}},
		StopSignal: "SIGINT",
	}}
	image.Variant, image.Docker.Shell = "v8", []string{"bash", "-c"}
	image.Docker.Healthcheck = &container.HealthConfig{Test: []string{"CMD-SHELL", "e"}}
	name := registry.Start(t, enginePID(t), registry.Open).Push(t, "digest", registry.Image{Architecture: "386"}, image)
	found, err := dockertest.Connect(t, testenv.NeedDocker(t)).
		Obtain(t.Context(), name, "linux/arm64", system.PullMissing, func(string) {})
	require.NoError(t, err)
	assert.Equal(t, &system.Health{Command: []string{"bash", "-c", "e"}, Timeout: 30 * time.Second}, found.Health)
	assert.Equal(t, "3d94e0540729ccc77d2bbf4a32fcb8b0bf20f7ce99347525f5a17c463c6f023f", found.Digest.String())
}
