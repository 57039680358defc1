package project

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/project/strictyaml"
	"github.com/thesis/thesis/pkg/schema"
)

const maxFaults = 1000

// Fault is a fault whose target is not yet resolved, and where it was written.
type Fault struct {
	schema.Fault
	Place string
}

// ParseFault reads a fault that was written at place, such as "--fault".
func ParseFault(text, place string) (Fault, error) {
	f, err := fault.Parse(text)
	if err != nil {
		return Fault{}, schema.ConfigInvalid.Reason("%s: the fault %.200q: %v", place, text, err)
	}
	return Fault{f, place}, nil
}

// Errorf returns a configuration error about the fault.
func (f Fault) Errorf(format string, args ...any) schema.Reason {
	return schema.ConfigInvalid.Reason("%s: the fault %s: %s", f.Place, f.Fault, fmt.Sprintf(format, args...))
}

// MarshalJSON gives the fault's text, as the lock shows it.
func (f Fault) MarshalJSON() ([]byte, error) { return json.Marshal(f.String()) }

// loadFaults undoes what YAML does to a fault without quotes: it takes
// "role: leader" for a key and a value, and inside [ ] it splits at commas.
func loadFaults(list strictyaml.Value) (faults []Fault, err error) {
	items, text := list.Items(), ""
	if len(items) > maxFaults {
		return nil, list.Errorf("a profile may have at most %d faults", maxFaults)
	}
	for i, item := range items {
		var part string
		if pair, _ := item.Entries(); len(pair) == 1 && strings.Contains(pair[0].Key.Text(), "(") {
			part = pair[0].Key.Text() + ":" + pair[0].Value.Text()
		} else if item.Into(&part) != nil {
			return nil, item.Errorf("write a fault as kind(target)@start..end, such as proc.kill(n1)@1s..3s")
		}
		text += part
		if !strings.Contains(text, "@") && strings.Count(text, "(") > strings.Count(text, ")") && i+1 < len(items) {
			text += ","
			continue
		}
		f, err := ParseFault(text, item.Place())
		if err != nil {
			return nil, err
		}
		faults, text = append(faults, f), ""
	}
	return sorted(faults), nil
}

func sorted(faults []Fault) []Fault {
	return slices.SortedStableFunc(slices.Values(faults), func(a, b Fault) int { return schema.CompareFaults(a.Fault, b.Fault) })
}
