package verdict

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/thesis/thesis/internal/fault"
	"github.com/thesis/thesis/internal/judge/floor"
	"github.com/thesis/thesis/internal/stall"
	"github.com/thesis/thesis/internal/workload/commands"
	"github.com/thesis/thesis/pkg/schema"
)

// restartAllowance is how long after a run's end its driver counts as at work, while the next run is being started.
const restartAllowance = time.Second

// examineDrivenWindow holds that a fault met the commands at work, and traffic on its way to each of its services.
func examineDrivenWindow(w facts, f schema.RealizedFault, runs []commandRun, found *findings) {
	before := len(found.lacks)
	examineWork(w, f, runs, found)
	examineTraffic(w, f, found)
	for i := before; i < len(found.lacks); i++ {
		found.lacks[i].Fault = f.Kind
	}
}

func examineWork(w facts, f schema.RealizedFault, runs []commandRun, found *findings) {
	window, stalls := windowOf(f), stallsOf(w.Evidence)
	var work, down []stall.Span
	var met int64
	for _, r := range runs {
		span := r.span()
		if r.outcome == schema.RunNotStarted {
			continue
		} else if span.From < window.To && span.To > window.From {
			met++
		}
		span.To += restartAllowance
		span.To += stalls.Cost(stall.Span{From: r.span().To, To: span.To})
		stopped := downtime(w, r.at)
		work, down = append(work, subtract(span, stopped)...), append(down, stopped...)
	}
	var lack error
	switch idle := subtract(window, work); {
	case !f.Healed:
		lack = fmt.Errorf("%s: its window has no end", f.Spec)
	case len(idle) > 0:
		lack = fmt.Errorf("%s: no driver was at work for %s", f.Spec, tell(idle[0]))
	case met == 0:
		lack = fmt.Errorf("%s: no driver ran during it", f.Spec)
	}
	// Where the commands are found only at run time, no plan can keep its faults off their services.
	if lack != nil && f.Healed && w.World.Workload.Type == commands.Antithesis.Name && len(down) > 0 &&
		len(subtract(window, append(work, down...))) == 0 {
		found.warn("untested", "%v, since a fault had stopped the service that runs the commands", lack)
		return
	}
	found.add(fmt.Sprint("window-", f.Number), "a driver was at work throughout "+f.Spec, figures{"runs": met},
		schema.FloorDrivers, lack)
}

// downtime lists the windows in which faults kept a service from running, and so the commands in it.
func downtime(w facts, service string) (spans []stall.Span) {
	for _, f := range w.faults {
		if !slices.Contains(f.Services, service) {
			continue
		}
		if kind, _ := fault.Lookup(f.Kind); kind.Holds == fault.HoldsProcess && !kind.Answers {
			spans = append(spans, windowOf(f))
		}
	}
	return spans
}

// subtract returns the parts of a span that none of some others covers, in order. It sorts the others.
func subtract(span stall.Span, others []stall.Span) (rest []stall.Span) {
	slices.SortFunc(others, func(a, b stall.Span) int { return cmp.Compare(a.From, b.From) })
	for _, other := range others {
		if until := min(other.From, span.To); until > span.From {
			rest = append(rest, stall.Span{From: span.From, To: until})
		}
		span.From = max(span.From, other.To)
	}
	if span.From < span.To {
		rest = append(rest, span)
	}
	return rest
}

func examineTraffic(w facts, f schema.RealizedFault, found *findings) {
	var sent figures
	var driversSilent bool
	for _, e := range w.Events {
		if e.Type == schema.EventTraffic && e.Fault == f.Number {
			sent = e.Figures
		} else if e.Type == schema.EventDriverTraffic && e.Fault == f.Number {
			driversSilent = e.Figures["packets"] == 0
		}
	}
	var lack error
	routes := floor.Routes(f.Spec, f.Services)
	unmet := cmp.Or(fault.Unmet(f.Proof, nil), onlyBackground(w, f, routes))
	switch unused := floor.Unused(routes, sent); {
	case sent == nil:
		lack = fmt.Errorf("%s: its traffic was not measured", f.Spec)
	case len(unused) > 0:
		lack = unusedRoute(w, f, unused[0])
	case unmet != nil && w.World.Require.FaultedWork:
		lack = fmt.Errorf("%s: %w", f.Spec, unmet)
	case unmet != nil:
		found.warn("untested", "%s may have tested nothing: %v (require.faulted_work can demand more)", f.Spec, unmet)
	case driversSilent:
		found.warn("untested", "%s may have tested nothing: the drivers sent nothing during it, "+
			"and only other services' traffic met it", f.Spec)
	}
	if kind, _ := fault.Lookup(f.Kind); lack == nil && !kind.OnLinks {
		for _, name := range f.Services {
			if fault.SharesNetwork(f.Proof, name) {
				found.note("shared-address", 1,
					"%s: the traffic counted for %s includes all on the localhost that it shares with other services",
					f.Spec, name)
			}
		}
	}
	found.add(fmt.Sprint("traffic-", f.Number), "traffic was sent to the target of "+f.Spec+" during it", sent,
		schema.FloorTraffic, lack)
}

// onlyBackground tells of a fault that the drivers' calls never led to. Those that lead to one of its services will do.
func onlyBackground(w facts, f schema.RealizedFault, routes []floor.Route) error {
	senders := map[string][]string{}
	for _, e := range w.Events {
		if e.Type == schema.EventBackgroundTraffic && e.Fault == f.Number {
			senders[e.Service] = e.Services
		}
	}
	if len(routes) == 0 || slices.ContainsFunc(routes, func(r floor.Route) bool { return len(senders[r.To]) == 0 }) {
		return nil
	}
	to := routes[0].To
	return schema.FloorTraffic.Reason("from then on the drivers' calls never led to %s, which only %s sent data",
		to, strings.Join(senders[to], ", ")).At(to).Try("give a driver work that uses %s, or take the fault out", to)
}

func unusedRoute(w facts, f schema.RealizedFault, route floor.Route) schema.Reason {
	why := schema.FloorTraffic.Reason("%s: nothing was sent to %s during it", f.Spec, route.To).At(route.To)
	switch kind, _ := fault.Lookup(f.Kind); {
	case route.From != "":
		why.Message = fmt.Sprintf("%s: %s sent nothing to %s during it", f.Spec, route.From, route.To)
	case fault.SharesNetwork(f.Proof, route.To) && kind.OnLinks:
		why = why.Try("no network fault touches what services that share a network send each other: " +
			"run the driver from the project, or in another service")
	case slices.ContainsFunc(w.World.Workload.Drivers, func(d schema.Command) bool { return d.At == route.To }):
		why = why.Try("what a driver in %s sends to %[1]s is not seen: run it from the project, or in another service",
			route.To)
	}
	return why
}
