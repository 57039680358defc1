package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/thesis/thesis/internal/run"
	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/internal/text"
)

// describeWays has a line for each set of services that run alike.
func describeWays(services []run.Service) (lines []string) {
	var order []string
	names := map[string][]string{}
	for _, s := range services {
		how := describeWay(s)
		if names[how] == nil {
			order = append(order, how)
		}
		names[how] = append(names[how], s.Name)
	}
	for _, how := range order {
		lines = append(lines, text.OneLine(strings.Join(names[how], ", ")+": "+how))
	}
	return lines
}

func describeWay(s run.Service) string {
	how := fmt.Sprintf("the %s %s", s.Way, s.Source)
	if s.Way == system.FromImage && s.Source == "build" {
		how = "the image that is built"
	}
	if s.Why != "" {
		how += ", since " + s.Why
	}
	return how
}

// briefWays returns the lines with which a run starts: none if all its services are programs, and of many only those
// that tell of a program that is passed over.
func briefWays(services []run.Service) []string {
	const most = 6
	if !slices.ContainsFunc(services, func(s run.Service) bool { return s.Way == system.FromImage }) {
		return nil
	} else if lines := describeWays(services); len(lines) <= most {
		return lines
	}
	replaced := slices.DeleteFunc(slices.Clone(services), func(s run.Service) bool { return s.Why == "" })
	return append(describeWays(replaced), "--dry-run says how each service runs")
}

// whyBackend has a line if the backend stands in for another.
func whyBackend(s shard.Scope) []string {
	if s.WhyBackend == "" {
		return nil
	}
	return []string{text.OneLine(s.WhyBackend)}
}
