package compose

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/thesis/thesis/internal/project/yamlsize"
	"github.com/thesis/thesis/internal/system"
)

// freeReadings is how often files of any size may be read again to try variables.
const freeReadings = 32

// trial reads the Compose files again with other values of their variables.
type trial struct {
	opts Options
	// sys is what the files give with the values that the test sets.
	sys      system.System
	readings int
	// size is that of the readings so far.
	size yamlsize.Size
}

func (t *trial) read(ctx context.Context, r *reader) (system.System, error) {
	sys, err := r.system(ctx)
	t.readings, t.size = t.readings+1, t.size.Plus(r.size)
	return sys, err
}

func (t *trial) spent() bool { return t.readings >= freeReadings && t.size.Excess() != "" }

const tagFormat = "thesistag%dx"

var anyTag = regexp.MustCompile(strings.Replace(tagFormat, "%d", `\d+`, 1))

// copiedThrough returns those of the variables whose text is used however services are run. It adds a tag to each
// value, and looks for the tags. If they change more than the text that they are in, one variable may have
// uncovered another, so it tries each half apart.
func (t *trial) copiedThrough(ctx context.Context, names []string) []string {
	if len(names) < 2 || t.spent() {
		return nil
	}
	r := newReader(t.opts)
	for i, name := range names {
		r.vars.values[name] += fmt.Sprintf(tagFormat, i)
	}
	tagged, err := t.read(ctx, r)
	if err != nil || anyTag.ReplaceAllString(asText(tagged.Essence()), "") != asText(t.sys.Essence()) {
		half := len(names) / 2
		return append(t.copiedThrough(ctx, names[:half]), t.copiedThrough(ctx, names[half:])...)
	}
	essence := tagged.Essence()
	shown := tagsIn(essence.Volumes)
	for _, svc := range essence.Services {
		inImage := tagsIn(runAs(system.FromImage, svc))
		for tag := range tagsIn(runAs(system.AsProgram, svc)) {
			shown[tag] = shown[tag] || inImage[tag]
		}
	}
	var copied []string
	for i, name := range names {
		if shown[fmt.Sprintf(tagFormat, i)] {
			copied = append(copied, name)
		}
	}
	return copied
}

func tagsIn(part any) map[string]bool {
	tags := map[string]bool{}
	for _, tag := range anyTag.FindAllString(asText(part), -1) {
		tags[tag] = true
	}
	return tags
}

func asText(part any) string {
	// A System is plain data, which always encodes.
	encoded, _ := json.Marshal(part)
	return string(encoded)
}
