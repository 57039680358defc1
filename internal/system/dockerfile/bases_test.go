package dockerfile

import (
	"testing"

	"github.com/containerd/platforms"
	"github.com/stretchr/testify/assert"
)

func TestBasesAreWhatTheImageGetsItsFilesFrom(t *testing.T) {
	t.Parallel()
	const cross = "FROM --platform=$BUILDPLATFORM go AS b\nCOPY --from=tool / /\n"
	for _, c := range []struct {
		file, target string
		want         []string
	}{
		{"", "", nil},
		{"FROM scratch", "", nil},
		{"FROM unused\nFROM a AS One\nFROM one", "", []string{"a"}},
		{"FROM a AS one\nFROM b", "one", []string{"a"}},
		{"FROM a\nFROM scratch\nCOPY --from=0 / /\nCOPY --from=b / /\nCOPY --from=7 / /", "", []string{"a", "b"}},
		{cross + "FROM a\nCOPY --from=b / /", "", []string{"a"}},
		{cross + "FROM b AS c\nFROM scratch\nCOPY --from=c / /", "", nil},
		{cross + "FROM b", "", []string{"go", "tool"}},
		{"FROM --platform=$TARGETPLATFORM a AS b\nFROM scratch\nCOPY --from=b / /", "", []string{"a"}},
		{"FROM a AS on-amd64\nFROM b AS on-arm64\nFROM on-$TARGETARCH", "", []string{"b"}},
		{"FROM a AS context\nFROM context", "", []string{"context"}},
		{"FROM a AS b\nCOPY --from=b / /", "", []string{"a"}},
	} {
		var names []string
		for _, base := range Bases([]byte(c.file), Job{
			Target: c.target, Platform: platforms.MustParse("linux/arm64"), Builder: platforms.MustParse("linux/amd64"),
			Replaced: func(s Source) bool { return s.Name == "context" },
		}) {
			names = append(names, base.Name)
		}
		assert.Equal(t, c.want, names, c.file)
	}
}
