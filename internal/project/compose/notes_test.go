package compose

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

func TestANoteIsGivenOnceAndOnlyWhereItHolds(t *testing.T) {
	r, at := newReader(Options{}), spot{file: "compose.yaml", line: 3}
	r.note(at, "for %s", "all")
	r.note(at, "for %s", "all")
	r.sys.Services = []system.Service{{Name: "a", Program: "a"}, {Name: "b"}}
	r.noteIf(system.FromImage, "a", at, "two\nlines")
	require.Equal(t, []string{"compose.yaml:3: for all"}, r.sys.NotesOn(onEmbedded))
	require.Len(t, r.sys.NotesOn(onDocker), 2)
	require.NotContains(t, r.sys.NotesOn(onDocker)[1], "\n")
	require.Empty(t, r.sys.Essence().Notes)
}

func TestAnUnsetVariableIsBlankAndNamedOnce(t *testing.T) {
	sys := load(t, one+`    entrypoint: run ${FIRST}
    command: [$FIRST, "${SECOND}x${THIRD}", "${QUIET:-}"]
    env_file: a.env
  b: {image: x, profiles: [off], user: $UNUSED}
-- .env --
MADE=${FOURTH}/x
-- a.env --
PASSWORD=open$sesame
`)
	require.Equal(t, []string{"", "x", ""}, sys.Services[0].Command)
	require.Equal(t, []string{"PASSWORD=open"}, sys.Services[0].Env)
	require.Equal(t, []string{
		".env:1: the variable FOURTH is not set, and is blank",
		"compose.yaml:4: the variable FIRST is not set, and is blank",
		"compose.yaml:5: the variable SECOND is not set, and is blank",
		"compose.yaml:5: the variable THIRD is not set, and is blank",
		"a.env:1: what follows a $ here names no variable that is set, and is blank; in single quotes it would stay",
	}, sys.NotesOn(onDocker))
}

func TestWhatAWorldLacksIsNoted(t *testing.T) {
	sys := load(t, one+`    volumes: [db:/x]
    ipc: shareable
    runtime: runc
    deploy: {resources: {reservations: {devices: [{capabilities: [gpu]}]}}}
volumes: {db: {external: true}}
networks: {default: {enable_ipv6: true}}
`)
	require.Equal(t, []system.Volume{{Name: "db"}}, sys.Volumes)
	require.Equal(t, []string{
		"compose.yaml:9: network default: enable_ipv6 is passed over: a world has only IPv4",
		"compose.yaml:8: volume db: external is passed over: " + ruleFor()["volumes.*.external"].why,
		"compose.yaml:7: service a runs without the devices that it reserves: a world has no access to the host",
	}, sys.NotesOn(onDocker))
}
