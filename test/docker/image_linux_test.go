package docker

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/test/harness"
)

// The job can end well only if it gets all that its image and its neighbours' declare.
func TestWhatAnImageDeclaresMeetsWhatComposeSays(t *testing.T) {
	t.Parallel()
	p := harness.WithProfile(t, "worlds: 1, timeouts: {boot: 30s}, duration: 500ms, faults: []").OnDocker()
	p = p.With("IMAGE=" + p.PackImage("sh", "sleep", "mkdir"))
	p.Edit("compose.yaml", "services:\n", `services:
  store:
    build:
      dockerfile_inline: |
        FROM ${IMAGE}
        RUN mkdir /shared && echo packed >/shared/a
        VOLUME /shared/
        ENV UNWANTED=' from the image'
        HEALTHCHECK --timeout=10ms CMD sleep 0.1 && test -e /shared/b
    healthcheck: {timeout: 20s}
    environment: [UNWANTED]
    volumes: ["both:/seen"]
    command: sh -c 'echo written$$UNWANTED >/shared/b; sleep 1000'
  middle: {image: "${IMAGE}", command: sleep 1000, volumes_from: [store]}
  check:
    image: ${IMAGE}
    x-thesis: {job: true}
    depends_on: {store: {condition: service_healthy}}
    volumes_from: ["middle:ro"]
    volumes: ["open:/open", "own:/own", "both:/both"]
    user: "999"
    command: sh -ec 'read a </shared/a; read b </shared/b; echo $$a $$b; echo >/open/x; echo >/own/x; echo >/both/x'
`)
	p.Edit("compose.yaml", "\nvolumes:\n", `
volumes:
  open: {driver_opts: {type: tmpfs, device: tmpfs}}
  own: {driver_opts: {type: tmpfs, device: tmpfs, o: "size=1m,uid=999,mode=0700"}}
  both: {driver_opts: {type: tmpfs, device: tmpfs, o: "uid=999,mode=0700"}}
`)
	log, err := p.Bundle(p.Run(0).Run).ReadFile("world-0001/logs/check.log")
	require.NoError(t, err)
	require.Equal(t, "packed written\n", string(log))
}
