package compose

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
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

// copiedThrough returns those of the variables whose text both ways run with. It adds a tag to each value, and looks
// for the tags. If they change more than the text that they are in, one variable may have uncovered another,
// so it tries each half apart.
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
	shownBy := map[string]int{}
	for _, way := range ways {
		tags := anyTag.FindAllString(asText(runOn(way, tagged)), -1)
		slices.Sort(tags)
		for _, tag := range slices.Compact(tags) {
			shownBy[tag]++
		}
	}
	var copied []string
	for i, name := range names {
		if shownBy[fmt.Sprintf(tagFormat, i)] == len(ways) {
			copied = append(copied, name)
		}
	}
	return copied
}

func asText(sys system.System) string {
	// A System is plain data, which always encodes.
	encoded, _ := json.Marshal(sys)
	return string(encoded)
}
