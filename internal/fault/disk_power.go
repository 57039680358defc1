package fault

import (
	"context"
	"errors"
	"fmt"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/fault/disk"
	"github.com/thesis/thesis/pkg/schema"
)

var diskTorn = Param{
	Name: "torn", Summary: "true keeps a part of the last write, as if power failed in the middle of it",
	Default: "false", Plain: oneOf("false", "true"), Draws: []string{"false", "true"},
}

var diskFS = Param{
	Name: "fs", Summary: "whose rules say what is kept: posix, or ext4, where a sync also keeps all earlier changes of names",
	Default: "posix", Plain: oneOf("posix", "ext4"), Explores: func([]Flow) []string { return []string{"ext4"} },
}

var diskPower = Kind{
	Name:          "disk.power",
	Summary:       "kills the target, loses all that it has not synced, and starts it again at the window's end",
	Params:        []Param{diskTorn, diskFS},
	Survivable:    true,
	Lasts:         true,
	Needs:         failingDisk,
	Demands:       powerDemands,
	Holds:         HoldsProcess,
	LosesUnsynced: true,
	Inject: func(ctx context.Context, s Site) (Effect, error) {
		outage := disk.Outage{Torn: s.Param(diskTorn) == "true", Seed: s.diskSeed(0), Ext4: s.Param(diskFS) == "ext4"}
		for _, m := range s.Members {
			outage.Users = append(outage.Users, s.disk().users[m.Spec.Name])
		}
		if err := s.disk().Cut(outage); err != nil {
			return nil, err
		}
		if err := each(s.Members, func(m *cluster.Member) error { return killMember(ctx, m) }); err != nil {
			return nil, err
		}
		losses, err := s.disk().Lose(outage)
		return powerless{killed(s.Members), outage.Torn, losses, s.disk()}, err
	},
}

type powerless struct {
	killed
	torn   bool
	losses []disk.Loss
	disk   *worldDisk
}

// Prove does not ask that anything was lost: a system that syncs may lose nothing.
func (p powerless) Prove(ctx context.Context) (map[string]int64, error) {
	figures, err := p.killed.Prove(ctx)
	if err != nil {
		return nil, err
	}
	for i, loss := range p.losses {
		if loss.Writes == 0 {
			return nil, fmt.Errorf("%s never wrote to its disk", p.killed[i].Spec.Name)
		}
		figures["writes_seen"] += loss.Writes
		figures["files_reverted"] += loss.Files
		figures["bytes_lost"] += loss.Bytes
		figures["name_changes_lost"] += loss.Names
		figures["bytes_torn_off"] += loss.TornBytes
		figures["paths_undone"] += int64(len(undonePaths(p.killed[i].Spec, loss)))
	}
	if p.torn && figures["bytes_torn_off"] == 0 {
		return nil, errors.New("there was no unsynced append, or write across sectors, to tear")
	}
	return figures, nil
}

// Details lists the paths that the loss undid, and says if a sync may have been missed.
func (p powerless) Details() map[string][]string {
	var paths, unseen []string
	for i, loss := range p.losses {
		svc := p.killed[i].Spec
		paths = append(paths, boundPaths(svc.Name, undonePaths(svc, loss), len(p.losses))...)
		if why, missed := p.disk.unseen.Load(svc.Name); missed && loss.Files+loss.Names+loss.TornBytes > 0 {
			unseen = append(unseen, why.(string))
		}
	}
	return map[string][]string{"paths_undone": paths, schema.DetailSyncsUnseen: unseen}
}
