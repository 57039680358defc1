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
	const idle = "services:\n  b: {image: base, build: ., profiles: [tools]}\n"
	const layered = "services:\n  b: {image: base, build: {dockerfile_inline: FROM scratch}}\n  a: {build: {context: ., args: {GIVEN: base}}}\n-- Dockerfile --\n"
	for text, want := range map[string]string{
		idle + "  a: {image: base}\n":                                     "compose.yaml:3: service a would run an old build: its image comes from service b",
		idle + "  a: {image: base, pull_policy: always}\n":                "",
		idle + "  a: {image: 'base:2'}\n":                                 "",
		idle + "  a: {build: {dockerfile_inline: FROM base}}\n":           "compose.yaml:3: service a would be built on an old build of service b",
		layered + "from --platform=linux/amd64 \\\n  base:latest AS x\n":  "on an old build of service b",
		layered + "FROM scratch\nCOPY --chown=1 --from=base /app /app\n":  "on an old build of service b",
		layered + "FROM scratch\nRUN --mount=type=bind,from=base,rw ls\n": "on an old build of service b",
		layered + "ARG BASE=\"base\"\nFROM ${BASE}\n":                     "on an old build of service b",
		layered + "ARG GIVEN=other\nFROM $GIVEN\n":                        "on an old build of service b",
		layered + "ARG TAG\nFROM base:${TAG:-latest}\n":                   "on an old build of service b",
		layered + "ARG TAG\nFROM base:${TAG-latest}\n":                    "on an old build of service b",
		layered + "ARG B=base\nFROM other\nARG B=x\nFROM $B\n":            "on an old build of service b",
		layered + "FROM \\\r\n# why\r\n  base\r\n":                        "on an old build of service b",
		layered + "# FROM base\nFROM other\nRUN echo from base\n":         "",
		layered + "FROM scratch AS base\nFROM base\n":                     "",
		// A build that takes its base's name has no other source.
		"services:\n  a: &a {image: db, build: {dockerfile_inline: FROM db}}\n  b: *a\n": "",
	} {
		if err := load(t, text).Unmet(onDocker); want == "" {
			require.NoError(t, err, text)
		} else {
			require.ErrorContains(t, err, want, text)
		}
	}
}
