package embedded

import (
	"regexp"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv"
	"github.com/thesis/thesis/internal/testenv/registry"
	"github.com/thesis/thesis/internal/testenv/testimage"
	"github.com/thesis/thesis/test/harness"
)

// answering is an image that does nothing, but has a program that the host lacks, which prints a word.
func answering(t *testing.T, word string) v1.Image {
	return testimage.Pack(t, testimage.Image{
		Config: v1.Config{Cmd: []string{"sleep", "1000"}, Env: []string{"PATH=/bin:/own"}},
		Contents: testimage.Contents{
			Applets: []string{"sh", "sleep"},
			Files:   map[string]testimage.File{"/own/answer": {Text: "#!/bin/sh\necho " + word + "\n"}},
		},
	})
}

func TestCommandsAndProbesRunInImagesThatAreHeldToTheirPins(t *testing.T) {
	t.Parallel()
	testenv.NeedWorlds(t)
	store := registry.Start(t, registry.NoEngine, registry.Open)
	image := store.PushImage(t, "app:1", answering(t, "1"))
	p := harness.NewProject(t)
	p.Write("compose.yaml", `services:
  only: {image: `+image+`, pull_policy: always}
  lacking: {image: `+image+`, x-thesis: {program: thesis-absent}}
  host: {image: unused.invalid/x, x-thesis: {program: sleep}, command: ["1000"]}
`)
	p.Write("thesis.yaml", `version: 1
workload:
  type: commands
  drivers:
    - {run: [sh, -c, answer], image: `+image+`}
    - {run: [answer], at: only}
profiles:
  default:
    worlds: 1
    duration: 300ms
    faults: []
    promises: {it answers: {always: {run: [answer], at: lacking, equals: 1}}}
`)
	p.Lock()
	pin := regexp.MustCompile(`image_digest: \w+`).FindString(p.Thesis(4, "run").Err.String())
	require.NotEmpty(t, pin)
	p.Edit("thesis.yaml", "answer], image:", "answer], "+pin+", image:")
	p.Lock()
	said := p.Thesis(0, "run").Err.String()
	assert.Contains(t, said, "using the embedded backend, since no Docker engine")
	assert.Contains(t, said, "lacking: the image "+image+", since this host lacks thesis-absent")
	assert.Contains(t, said, "host: the program sleep")

	store.PushImage(t, "app:1", answering(t, "2"))
	assert.Contains(t, p.Thesis(4, "run").Err.String(), "differs from its image_digest")
}
