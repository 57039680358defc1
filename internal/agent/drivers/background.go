package drivers

import (
	"slices"

	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// target is a service of a fault.
type target struct {
	name string
	// before has the data that each other had sent it when the fault took effect.
	before map[string]int64
	// background has the senders in its latest EventBackgroundTraffic.
	background []string
	// reached is set once the drivers' path has sent it data since.
	reached bool
}

func (t *traffic) newTarget(name string) *target {
	to := &target{name: name, before: map[string]int64{}}
	for _, from := range slices.Concat(t.counters.Drivers(), t.services) {
		to.before[from] = t.counters.DataBetween(from, name)
	}
	return to
}

// onPath lists where the drivers run, and each service to which a chain of calls has led from there.
func (t *traffic) onPath() []string {
	found := slices.Concat(t.counters.Drivers(), t.places)
	for i := 0; i < len(found); i++ {
		for _, to := range t.services {
			if !slices.Contains(found, to) && t.counters.Called(found[i], to) {
				found = append(found, to)
			}
		}
	}
	return found
}

// backgroundNews returns an event for each faulted service of which the last one is no longer true.
func (t *traffic) backgroundNews() (news []oracle.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	path := t.onPath()
	for number, w := range t.windows {
		for _, to := range w.targets {
			sends := func(from string) bool { return t.counters.DataBetween(from, to.name) > to.before[from] }
			to.reached = to.reached || slices.Contains(t.places, to.name) || slices.ContainsFunc(path, sends)
			var senders []string
			if !to.reached {
				senders = slices.DeleteFunc(slices.Clone(t.services), func(from string) bool { return !sends(from) })
			}
			if !slices.Equal(senders, to.background) {
				to.background = senders
				news = append(news, oracle.Event{
					Type: schema.EventBackgroundTraffic, Fault: number, Service: to.name, Services: senders,
				})
			}
		}
	}
	return news
}

// noteBackground records the news in the order in which they were true.
func (r *Runner) noteBackground() {
	r.noting.Lock()
	defer r.noting.Unlock()
	for _, e := range r.traffic.backgroundNews() {
		r.rec.Event(e)
	}
}
