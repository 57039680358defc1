package fault

import (
	"context"
	"errors"
	"fmt"

	"github.com/thesis/thesis/internal/agent/fabric"
	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/schema"
)

var (
	partitionShape = Param{
		Name: "shape", Summary: "isolate, or how to part the target's own services: halves, bridge or ring",
		Default: "isolate", Plain: oneOf("isolate", "halves", "bridge", "ring"),
		Draws: []string{"isolate", "halves", "bridge", "ring"},
	}
	partitionClients = Param{
		Name: "clients", Summary: "free to reach every node, or home to reach only what their home node does",
		Default: "free", Plain: oneOf("free", "home"), Draws: []string{"free", "home"},
	}
)

var partition = Kind{
	Name:       "net.partition",
	Summary:    "drops every packet between the target and every other service, or on a link",
	Params:     []Param{direction, partitionShape, partitionClients, port},
	OnLinks:    true,
	Survivable: true,
	Check:      checkPartition,
	Demands:    packetDemands,
	Inject:     injectPartition,
	Depict:     depictPartition,
}

// shape parts n services, which stand in a row.
type shape struct {
	least int
	// parts reports whether the services at places i < j are cut off from each other.
	parts func(i, j, n int) bool
}

// placeOf starts the name of the figure that gives a service's place in the row, from 1.
const placeOf = "place_of_"

var shapes = map[string]shape{
	"halves": {2, func(i, j, n int) bool { return i < n/2 && j >= n/2 }},
	"bridge": {3, func(i, j, n int) bool { return i < n/2 && j > n/2 }},
	// Each keeps the fewest neighbours, as many on either side, that make a majority with it.
	"ring": {4, func(i, j, n int) bool { return min(j-i, n-(j-i)) > (n/2+1)/2 }},
}

func checkPartition(f Planned) error {
	name, target := f.Param(partitionShape.Name), f.Target
	switch least := shapes[name].least; {
	case target.OnClients() && f.Param(partitionClients.Name) != "":
		return errors.New("the link already says what the clients lose, so it takes no clients=home")
	case name == "":
		return checkLinks(f)
	case target.IsLink() || target.OnClients() || target.IsLate():
		return fmt.Errorf("shape=%s parts the target's own services: aim it at all or at a group", name)
	case len(f.Services) < least:
		return fmt.Errorf("shape=%s needs at least %d services, and the target has %d", name, least, len(f.Services))
	case f.Param(direction.Name) != "":
		return errors.New("a shape cuts both ways, so it takes no direction")
	}
	return nil
}

func injectPartition(_ context.Context, s Site) (Effect, error) {
	set, places := linkSet{fabric: s.Fabric}, map[string]int64{}
	if shape, shaped := shapes[s.Param(partitionShape)]; shaped {
		row := prng.Choose(prng.New(s.Seed, "shape", 0), namesOf(s.Members), len(s.Members))
		for j, name := range row {
			places[placeOf+name] = int64(j + 1)
			for i, earlier := range row[:j] {
				if shape.parts(i, j, len(row)) {
					set.add(earlier, name)
					set.add(name, earlier)
				}
			}
		}
	} else {
		set.links = s.links()
	}
	if s.Param(partitionClients) == "home" {
		for _, l := range set.links {
			for _, client := range s.Fabric.ClientsOf(l.From) {
				set.add(client, l.To)
			}
			for _, client := range s.Fabric.ClientsOf(l.To) {
				set.add(l.From, client)
			}
		}
	}
	return s.impair(set.links, fabric.Loss{Share: fabric.Always}, probing{
		probes: 1, shows: someDropped, lack: "was not dropped",
		figures: func(c fabric.Counts, all map[string]int64) {
			all["links_cut"], all["frames_dropped"] = all["links"], c.Dropped
			delete(all, "links")
			for name, place := range places {
				all[name] = place
			}
		},
	})
}

func depictPartition(realized schema.RealizedFault, services []string) Picture {
	p := depictLinks(realized, services)
	f, _ := planOf(realized) // depictLinks has read it
	shape, shaped := shapes[f.Param(partitionShape.Name)]
	if p.Doubt != "" || shaped && realized.Proof == nil {
		return unknownLinks
	}
	if shaped {
		p.Links = linksWhere(services, func(from, to string) bool {
			i, j := int(realized.Proof[placeOf+from])-1, int(realized.Proof[placeOf+to])-1
			return min(i, j) >= 0 && shape.parts(min(i, j), max(i, j), len(realized.Services))
		})
	}
	if p.Cut = true; f.Param(partitionClients.Name) == "home" {
		p.ByHome, p.Note = true, "clients reach only what their home node does"+p.OnPort()
	}
	return p
}
