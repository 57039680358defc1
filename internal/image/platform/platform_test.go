package platform

import (
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
)

// parse does not normalise, as an index does not.
func parse(text string) oci.Platform {
	parts := append(strings.Split(text, "/"), "")
	return oci.Platform{OS: parts[0], Architecture: parts[1], Variant: parts[2]}
}

func TestAPlatformComesFromTheServiceOrElseTheEnvironment(t *testing.T) {
	t.Setenv(Variable, "linux/386")
	services := []system.Service{{}, {Platform: "linux/arm/v7"}}
	require.NoError(t, Choose(services))
	assert.Equal(t, []system.Service{{Platform: "linux/386"}, {Platform: "linux/arm/v7"}}, services)

	assert.ErrorContains(t, Choose([]system.Service{{Origin: "compose.yaml:3", Platform: "a b"}}),
		`compose.yaml:3: "a b" is not a platform`)
	t.Setenv(Variable, "a b")
	assert.ErrorContains(t, Choose(make([]system.Service, 1)), Variable+": ")
}

func TestSpellingsOfAPlatformHaveOneForm(t *testing.T) {
	for _, same := range [][2]string{
		{"", Own}, {"linux/x86_64", "linux/amd64"}, {"linux/aarch64", "linux/arm64"}, {"linux/arm64/v8", "linux/arm64"},
		{"linux/amd64/v1", "linux/amd64"}, {"linux/arm/v6", "linux/arm/v6"},
	} {
		assert.Equal(t, same[1], Normal(same[0]))
	}
}

func TestTheBestOfAnIndexIsPicked(t *testing.T) {
	for _, c := range []struct {
		offered, asked string
		want           int
	}{
		{"linux/amd64/v3 windows/amd64 linux/amd64", "linux/amd64", 2},
		{"linux/386 linux/amd64/v2", "linux/amd64", 1},
		{"linux/arm/v6 linux/arm/v7", "linux/arm", 1},
		{"linux/arm/v7 linux/arm/v6", "linux/arm/v6", 1},
		{"linux/arm/v7 linux/arm64/v8", "linux/aarch64", 1},
		{"linux/arm/v7", "linux/arm/v6", -1},
		{"linux/386", "linux/amd64", -1},
		{"linux/mips " + Own, "", 1},
		{"linux/mips", "", -1},
	} {
		var offered []oci.Platform
		for text := range strings.FieldsSeq(c.offered) {
			offered = append(offered, parse(text))
		}
		assert.Equal(t, c.want, Pick(offered, c.asked), c)
	}
	assert.Equal(t, runtime.GOARCH == "amd64", Pick([]oci.Platform{parse("linux/386")}, "") == 0)
}

func TestOnlyWhatThisMachineCanRunIsAccepted(t *testing.T) {
	m := machine{"amd64", "v2", fstest.MapFS{
		"qemu-aarch64": {Data: []byte("enabled\ninterpreter /qemu\nflags: POF\noffset 0\n")},
		"qemu-s390x":   {Data: []byte("enabled\ninterpreter /F\nflags: PO\nmagic F\n")},
		"qemu-riscv64": {Data: []byte("disabled\ninterpreter /qemu\nflags: F\n")},
	}}
	for _, fit := range []string{"linux/amd64", "linux/x86_64", "linux/amd64/v2", "linux/386", "linux/arm64/v8"} {
		assert.NoError(t, m.runs(parse(fit)))
	}
	for unfit, why := range map[string]string{
		"linux/amd64/v3": "this processor is only linux/amd64/v2", "windows/amd64": "only images for Linux",
		"linux/s390x": "cannot run", "linux/riscv64": "cannot run", "linux/ppc64le": "cannot run",
	} {
		assert.ErrorContains(t, m.runs(parse(unfit)), why)
	}
	assert.NoError(t, Accept(parse(Own), ""))
	assert.NoError(t, Accept(oci.Platform{}, Own), "an image that names no platform")
	assert.EqualError(t, Accept(parse(Own), "linux/mips"), "it is for the platform "+Own+", not for linux/mips")
}
