package compose

import (
	"slices"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/types"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestWideRangesOfPortsAreRead(t *testing.T) {
	everyPort := "    ports: [" + each(59, "'127.0.0.%[1]d:1-65535:1-65535',") + "]\n"
	for name, text := range map[string]string{
		"written":  one + everyPort,
		"variable": one + "    ports: [" + each(59, "'127.0.0.%[1]d:$P:$P',") + "]\n-- .env --\nP=1-65535",
		"override": one + everyPort + "-- compose.override.yaml --\n" + one + everyPort,
		"include":  "include: [i.yaml]\n-- i.yaml --\n" + one + everyPort,
		"parent":   one + "    extends: {file: p.yaml, service: a}\n-- p.yaml --\n" + one + everyPort,
	} {
		t.Run(name, func(t *testing.T) { require.Len(t, load(t, text).Services[0].Ports, 65535) })
	}
	media := load(t, one+"    scale: 9\n    expose: [1-65535]\n    ports: [10000-20000:10000-20000, 1-65535/udp, "+
		"{target: 80, published: 1-65535}]\n")
	require.Len(t, media.Services[8].Ports, 10002)
}

// A lock's digest covers the ports and their order.
func TestRangesOfPortsMeanWhatTheyDoToComposeGo(t *testing.T) {
	from := func(texts ...string) *rapid.Generator[string] { return rapid.SampledFrom(texts) }
	numbers := from("8", "9", "8-11", "08-011", "9-12", "8-12", "8-11-x",
		"98-101", "0-3", "8-8", "11-8", "8-65536", "8-")
	spec := rapid.Custom(func(rt *rapid.T) string {
		host := from("", "", "", "H:", ":", "127.0.0.1::", "[::1]:H:", "x:H:").Draw(rt, "host")
		return strings.Replace(host, "H", numbers.Draw(rt, "published"), 1) + numbers.Draw(rt, "target") +
			from("", "", "/", "/TCP", "/udp", "/tcp/1-2", "/x").Draw(rt, "protocol")
	})
	dir := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		specs := rapid.SliceOfN(spec, 1, 3).Draw(rt, "specs")
		var want []int
		valid := true
		for _, spec := range specs {
			all, err := types.ParsePortConfig(spec)
			valid = valid && err == nil
			for _, p := range all {
				if p.Protocol == "tcp" && p.Target > 0 && !slices.Contains(want, int(p.Target)) {
					want = append(want, int(p.Target))
				}
			}
		}
		writeFile(t, dir, "compose.yaml", []byte(one+"    ports: ['"+strings.Join(specs, "', '")+"']\n"))
		sys, err := Load(t.Context(), Options{Dir: dir})
		if require.Equal(rt, valid, err == nil, "%v", err); valid {
			require.Equal(rt, want, sys.Services[0].Ports)
		}
	})
}
