package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/faultspec"
	"github.com/thesis/thesis/internal/world/cluster"
	"github.com/thesis/thesis/internal/world/fabric"
	"github.com/thesis/thesis/pkg/schema"
)

// probeTimeout is how long a probe may take before another is sent.
const probeTimeout = time.Second

var direction = Param{
	Name: "direction", Summary: "which of the target's packets: both, in or out",
	Default: "both", Plain: oneOf("both", "in", "out"),
}

var partition = Kind{
	Name:    "net.partition",
	Summary: "drops every packet between the target and every other service, or on a link",
	Params:  []Param{direction},
	OnLinks: true,
	Check:   checkLinks,
	Inject: func(_ context.Context, s Site) (Effect, error) {
		links := s.links()
		if len(links) == 0 {
			return nil, errors.New("the target shares no network with another service")
		}
		return cut{s.Fabric.Cut(links), s.Fabric, links}, nil
	},
}

func checkLinks(f schema.Fault, target faultspec.Target, services []string) error {
	switch {
	case target.IsLink() && f.Param(direction.Name) != "":
		return errors.New("a link has its own direction: write a->b or a<->b")
	case len(services) < 2:
		return errors.New("there is no other service, so there are no packets between services")
	case len(f.Services) == len(services) && !target.IsLink() && target.Form != faultspec.All:
		return errors.New("the target is every service, so none is on the other side; use all to part each from each")
	}
	return nil
}

// links lists what lies between the target and the other services. The members
// of a set still reach each other, except that "all" parts each from each.
func (s Site) links() (links []fabric.Link) {
	add := func(from, to *cluster.Member) {
		if l := (fabric.Link{From: from.Spec.Name, To: to.Spec.Name}); s.Fabric.Exists(l) && !slices.Contains(links, l) {
			links = append(links, l)
		}
	}
	if s.Target.IsLink() {
		add(s.Members[0], s.Members[1])
		if s.Target.Form == faultspec.BothWays {
			add(s.Members[1], s.Members[0])
		}
		return links
	}
	for _, inside := range s.Members {
		for _, outside := range s.Cluster.Members {
			if outside.Spec.Job || s.Target.Form != faultspec.All && slices.Contains(s.Members, outside) {
				continue
			}
			if s.Param(direction) != "in" {
				add(inside, outside)
			}
			if s.Param(direction) != "out" {
				add(outside, inside)
			}
		}
	}
	return links
}

type cut struct {
	*fabric.Cut
	fabric *fabric.Switch
	links  []fabric.Link
}

func (c cut) Prove(ctx context.Context) (map[string]int64, error) {
	for _, l := range c.links {
		if err := probe(ctx, c.fabric, l, false); err != nil {
			return nil, err
		}
	}
	return map[string]int64{"links_cut": int64(len(c.links)), "frames_dropped": c.Dropped()}, nil
}

// Heal also shows that a probe can arrive, without which losing one would prove nothing.
func (c cut) Heal(ctx context.Context) error {
	c.Cut.Heal()
	for _, l := range c.links {
		if c.fabric.IsCut(l) {
			continue
		}
		if err := cluster.Until(ctx, func() error { return probe(ctx, c.fabric, l, true) }); err != nil {
			return err
		}
	}
	return nil
}

func probe(ctx context.Context, sw *fabric.Switch, l fabric.Link, shouldArrive bool) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	switch arrived, err := sw.Probe(ctx, l); {
	case err != nil || arrived == shouldArrive:
		return err
	case arrived:
		return fmt.Errorf("a probe still crosses %s", l)
	}
	return fmt.Errorf("a probe is still dropped on %s", l)
}
