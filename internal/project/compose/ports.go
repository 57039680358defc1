package compose

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/tree"
	"github.com/compose-spec/compose-go/v2/types"
)

const (
	// lastPortMark begins the `published` of an entry that stands for a range, and the range's last port follows.
	// compose-go tells entries apart by that key, and a world publishes nothing.
	lastPortMark = "targets up to "
	// portBytes is what each port of a range counts as text.
	portBytes = 16
)

// shortRange matches [[IP:]PUBLISHED:]FIRST-LAST[/PROTOCOL]. Like compose-go, it passes over a third part of a range.
var shortRange = regexp.MustCompile(`(?s)^(?:(.*:)?(?:(\d+)-(\d+)(?:-[^:]*)?)?(:))?(\d+)-(\d+)(?:-[^:/]*)?(/[^:]*)?$`)

// keepRanges stops compose-go from making a mapping of each port of a range.
func keepRanges(o *loader.Options) {
	casts := maps.Clone(o.Interpolate.TypeCastMapping)
	for _, section := range extendable {
		casts[tree.NewPath(section, tree.PathMatchAll, "ports", tree.PathMatchList)] = func(spec string) (any, error) {
			return rangeEntry(spec), nil
		}
	}
	o.Interpolate.TypeCastMapping = casts
}

// rangeEntry returns one entry in the long form for a valid range of ports, and any other text as it is.
func rangeEntry(spec string) any {
	m := shortRange.FindStringSubmatch(spec)
	if m == nil {
		return spec
	}
	ip, firstPublished, lastPublished, colon, first, last, protocol := m[1], m[2], m[3], m[4], m[5], m[6], m[7]
	steps := stepsBetween(first, last)
	if steps < 1 || firstPublished != "" && stepsBetween(firstPublished, lastPublished) != steps {
		return spec
	}
	parsed, err := types.ParsePortConfig(ip + firstPublished + colon + first + protocol)
	if err != nil {
		return spec
	}
	return map[string]any{
		"target": int(parsed[0].Target), "protocol": parsed[0].Protocol, "published": lastPortMark + last,
	}
}

// stepsBetween is negative unless both texts are ports, and in order.
func stepsBetween(first, last string) int {
	from, badFirst := strconv.ParseUint(first, 10, 16)
	to, badLast := strconv.ParseUint(last, 10, 16)
	if badFirst != nil || badLast != nil {
		return -1
	}
	return int(to) - int(from)
}

// ports lists a service's TCP ports. Those of a range are sorted as text, as compose-go has them: locks hold the order.
func (r *reader) ports(config types.ServiceConfig) []int {
	var all []int
	seen := map[int]bool{}
	add := func(text string) {
		if port, _ := strconv.Atoi(text); port > 0 && !seen[port] {
			all, seen[port] = append(all, port), true
		}
	}
	at := r.service(config.Name, "ports")
	for _, p := range config.Ports {
		if p.Protocol != "tcp" {
			continue
		}
		texts := []string{strconv.Itoa(int(p.Target))}
		if last, isRange := strings.CutPrefix(p.Published, lastPortMark); isRange {
			steps := max(stepsBetween(texts[0], last), 0)
			if !r.countBytes(at, int64(1+steps)*portBytes) {
				return nil
			}
			for i := range steps {
				texts = append(texts, strconv.Itoa(int(p.Target)+1+i))
			}
		}
		slices.Sort(texts)
		for _, text := range texts {
			add(text)
		}
	}
	for _, p := range config.Expose {
		add(strings.TrimSuffix(p, "/tcp"))
	}
	return all
}
