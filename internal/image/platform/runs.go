package platform

import (
	"cmp"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/containerd/platforms"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sys/cpu"

	"github.com/thesis/thesis/pkg/schema"
)

// Match refuses an image that is not for the platform asked for, if one is.
func Match(has oci.Platform, asked string) error {
	if asked != "" && !Serves(Text(has), asked) {
		return schema.ImageUnavailable.Reason("it is for the platform %s, not for %s", Text(has), asked).
			Try("choose an image that has that platform, or change `platform` or %s", Variable)
	}
	return nil
}

// Accept is Match, and also refuses an image that this machine cannot run.
func Accept(has oci.Platform, asked string) error {
	if err := Match(has, asked); err != nil {
		return err
	}
	return machine{runtime.GOARCH, amd64Level(), os.DirFS("/proc/sys/fs/binfmt_misc")}.runs(has)
}

// machine is what decides which programs can run.
type machine struct {
	architecture string
	// level is the highest variant of amd64 that it has.
	level string
	// emulators has a file for each kind of foreign program that the kernel knows.
	emulators fs.FS
}

func (m machine) runs(image oci.Platform) error {
	image.OS, image.Architecture = cmp.Or(image.OS, "linux"), cmp.Or(image.Architecture, m.architecture)
	p, own := platforms.Normalize(image), "linux/"+m.architecture
	switch {
	case p.OS != "linux":
		return schema.ImageUnavailable.Reason("it is for %s, and thesis runs only images for Linux", Text(image)).
			Try("choose an image for %s", own)
	case p.Architecture == "amd64" && m.architecture == "amd64" && p.Variant > m.level:
		return schema.ImageUnavailable.Reason("it is for %s, and this processor is only %s/%s",
			Text(image), own, m.level).Try("choose an image for %s", own)
	case p.Architecture == m.architecture, p.Architecture == "386" && m.architecture == "amd64",
		m.emulates(p.Architecture):
		return nil
	}
	return schema.ImageUnavailable.Reason("it is for the platform %s, which this %s machine cannot run",
		Text(image), own).
		Try("choose an image for %s, and check `platform` and %s; or install qemu-user-static", own, Variable)
}

// emulates looks for an emulator that the kernel holds open (flag F). No other is found from inside an image.
func (m machine) emulates(architecture string) bool {
	name, differs := map[string]string{
		"amd64": "x86_64", "386": "i386", "arm64": "aarch64", "loong64": "loongarch64", "mips64le": "mips64el",
	}[architecture]
	if !differs {
		name = architecture
	}
	names := []string{"qemu-" + name}
	if architecture == "amd64" {
		names = append(names, "rosetta")
	}
	return slices.ContainsFunc(names, func(name string) bool {
		entry, _ := fs.ReadFile(m.emulators, name)
		_, flags, _ := strings.Cut(string(entry), "\nflags:")
		flags, _, _ = strings.Cut(flags, "\n")
		return strings.HasPrefix(string(entry), "enabled") && strings.Contains(flags, "F")
	})
}

func amd64Level() string {
	switch x := &cpu.X86; {
	case !x.HasSSE42 || !x.HasSSSE3 || !x.HasPOPCNT || !x.HasCX16:
		return "v1"
	case !x.HasAVX2 || !x.HasBMI1 || !x.HasBMI2 || !x.HasFMA:
		return "v2"
	case !x.HasAVX512F || !x.HasAVX512BW || !x.HasAVX512CD || !x.HasAVX512DQ || !x.HasAVX512VL:
		return "v3"
	}
	return "v4"
}
