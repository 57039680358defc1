package compose

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnImageThatTheFilesBuildIsBuilt(t *testing.T) {
	for _, c := range []struct{ builder, user string }{
		{"image: app", "image: 'docker.io/library/app:latest'"},
		{"image: app, platform: linux/amd64", "image: app"},
		{"", "image: shop-b"},
		{"", "image: shop_b"},
		{"", "image: 'app:dev'"},
	} {
		sys := load(t, "services:\n  a: {"+c.user+"}\n  b: {build: {context: ., tags: ['app:dev']}, "+c.builder+"}\n  c: {image: other}\n-- Dockerfile --\nFROM scratch\n")
		require.NoError(t, sys.Unmet(onDocker))
		a, b, other := sys.Services[0], sys.Services[1], sys.Services[2]
		require.Equal(t, []any{b.Build, b.Platform}, []any{a.Build, a.Platform}, c)
		require.Nil(t, other.Build)
	}
}

func TestAnOldBuildIsNeverTested(t *testing.T) {
	const idle = "services:\n  b: {image: base, build: {dockerfile_inline: FROM scratch}, profiles: [tools]}\n"
	const layered = "services:\n  b: {image: base, build: {dockerfile_inline: FROM scratch}}\n"
	// Each text has service a built on b, or not.
	for text, onB := range map[string]bool{
		idle + "  a: {build: {dockerfile_inline: FROM base}}\n":                                          true,
		idle + "  a: {build: {dockerfile_inline: x, additional_contexts: {c: 'service:b'}}}\n":           true,
		idle + "  a: {build: {dockerfile_inline: x, additional_contexts: {c: 'docker-image://base'}}}\n": true,
		layered + "  a: {build: {context: ., args: {B: base}}}\n-- Dockerfile --\nARG B\nFROM $B\n":      true,
		layered + "  a: {build: {dockerfile_inline: 'FROM base:latest AS base'}}\n":                      true,
		layered + "  a: {build: {dockerfile_inline: 'FROM base:2'}}\n":                                   false,
		layered + "  a: {build: {dockerfile_inline: FROM base, additional_contexts: {base: .}}}\n":       false,
		layered + "  a: {build: .}\n-- Dockerfile --\nFROM scratch AS base\nFROM base\n":                 false,
		// A build that takes its base's name has no other source.
		"services:\n  a: &a {image: db, build: {dockerfile_inline: FROM db}}\n  b: *a\n": false,
	} {
		sys := load(t, text)
		require.NoError(t, sys.Unmet(onDocker), text)
		contexts := sys.Services[0].Build.Contexts
		require.Equal(t, onB, len(contexts) == 1 && contexts[0].Service == "b", text)
		if onB {
			require.Equal(t, "FROM scratch", contexts[0].Build.Inline, text)
		}
	}
	require.Equal(t, "FROM scratch", load(t, idle+"  a: {image: base}\n").Services[0].Build.Inline)
	require.Nil(t, load(t, idle+"  a: {image: base, pull_policy: always}\n").Services[0].Build)
}
