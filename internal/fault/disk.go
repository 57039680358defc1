package fault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/thesis/thesis/internal/agent/cluster"
	"github.com/thesis/thesis/internal/fault/disk"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

var (
	diskTorn = Param{
		Name: "torn", Summary: "true keeps a part of the last write, as if power failed in the middle of it",
		Default: "false", Plain: oneOf("false", "true"), Draws: []string{"false", "true"},
	}
	diskOn = Param{
		Name: "on", Summary: "which requests: write (with syncs and changes of names), sync, read or all",
		Default: "write", Plain: oneOf("write", "sync", "read", "all"), Draws: []string{"write", "sync"},
	}
	diskFile = Param{
		Name: "file", Summary: "which files: a glob for the name of a file or of a folder above it, such as *.log or snap/db",
		Default: "*", Plain: func(glob string) (string, error) { return glob, disk.Pattern(glob).Check() },
	}
	diskRate = Param{
		Name: "rate", Summary: "the share of those requests that fail",
		Default: "100%", Plain: plain(readShare, spellShare), Draws: []string{"10%", "100%"},
	}
	diskDelay = Param{
		Name: "delay", Summary: "how long each request waits",
		Default: "100ms", Plain: durationWithin(time.Millisecond, time.Hour), Draws: []string{"2ms", "20ms"},
	}
	damageMode = Param{
		Name: "mode", Summary: "flip changes one bit in each byte, at a random place; truncate cuts bytes off the end",
		Default: "flip", Plain: oneOf("flip", "truncate"), Draws: []string{"flip", "truncate"},
	}
	damageBytes = Param{Name: "bytes", Summary: "how many bytes", Default: "1", Plain: plain(readSize, spellSize)}

	diskOps = map[string]disk.Op{
		"write": disk.Write | disk.Sync, "sync": disk.Sync, "read": disk.Read, "all": disk.Read | disk.Write | disk.Sync,
	}
)

var diskPower = Kind{
	Name:       "disk.power",
	Summary:    "kills the target, loses all that it has not synced, and starts it again at the window's end",
	Params:     []Param{diskTorn},
	Survivable: true,
	Holds:      HoldsProcess,
	Inject: func(ctx context.Context, s Site) (Effect, error) {
		outage := disk.Outage{Torn: s.Param(diskTorn) == "true", Seed: s.diskSeed(0)}
		for _, m := range s.Members {
			outage.Users = append(outage.Users, s.Rig.users[m.Spec.Name])
		}
		if err := s.Rig.disk.Cut(outage); err != nil {
			return nil, err
		}
		if err := each(s.Members, func(m *cluster.Member) error { return switchOff(ctx, m) }); err != nil {
			return nil, err
		}
		losses, err := s.Rig.disk.Lose(outage)
		return powerless{killed(s.Members), outage.Torn, losses}, err
	},
}

func switchOff(ctx context.Context, m *cluster.Member) error {
	exit, err := m.Stop(ctx, syscall.SIGKILL)
	if err == nil && exit.Cause != oracle.CauseFault {
		err = fmt.Errorf("%s ended before the signal reached it", m.Spec.Name)
	}
	return err
}

type powerless struct {
	killed
	torn   bool
	losses []disk.Loss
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
	}
	if p.torn && figures["bytes_torn_off"] == 0 {
		return nil, errors.New("there was no unsynced append, or write across sectors, to tear")
	}
	return figures, nil
}

var diskError = Kind{
	Name:       "disk.error",
	NeedsWork:  true,
	Summary:    "fails the target's disk requests with EIO",
	Params:     []Param{diskOn, diskRate, diskFile},
	Survivable: true,
	Inject: func(_ context.Context, s Site) (Effect, error) {
		return s.ruleDisk(disk.Rule{On: diskOps[s.Param(diskOn)], Errors: valueOf(s, diskRate, readShare)})
	},
}

var diskLatency = Kind{
	Name:       "disk.latency",
	NeedsWork:  true,
	Summary:    "delays the target's disk requests",
	Params:     []Param{diskDelay, diskOn, diskFile},
	Survivable: true,
	// A request often waits for several writes and syncs, some of them for others.
	Spares: func(f schema.Fault, w schema.Workload) bool { return bearable(10*durationOf(f, diskDelay), w) },
	Inject: func(_ context.Context, s Site) (Effect, error) {
		return s.ruleDisk(disk.Rule{On: diskOps[s.Param(diskOn)], Delay: valueOf(s, diskDelay, time.ParseDuration)})
	},
}

var diskFull = Kind{
	Name:       "disk.full",
	NeedsWork:  true,
	Summary:    "fails, with ENOSPC, all of the target's writes that need a new block or a new file",
	Params:     []Param{diskFile},
	Survivable: true,
	Inject: func(_ context.Context, s Site) (Effect, error) {
		return s.ruleDisk(disk.Rule{On: disk.Write, Full: true})
	},
}

// ruled is a rule on the disk of each member.
type ruled struct {
	Site
	ids []int
	// excuses is empty for a delay: a slow disk is no reason to crash.
	excuses excuses
}

func (s Site) ruleDisk(rule disk.Rule) (Effect, error) {
	r := &ruled{Site: s}
	for i, m := range s.Members {
		rule.User, rule.Files, rule.Seed = s.Rig.users[m.Spec.Name], disk.Pattern(s.Param(diskFile)), s.diskSeed(i)
		// The excuse must be there before the first failure, and can be asked only once there is a rule.
		imposed := make(chan struct{})
		var id int
		if rule.Delay == 0 {
			r.excuses = append(r.excuses, m.Excuse(cluster.ExitExcuse{Fair: func() bool {
				<-imposed
				hits, _ := s.Rig.disk.Hits(id)
				return hits.Count > 0
			}}))
		}
		id, err := s.Rig.disk.Impose(rule)
		if close(imposed); err != nil {
			return nil, err
		}
		r.ids = append(r.ids, id)
	}
	return r, nil
}

func (r *ruled) Prove(context.Context) (map[string]int64, error) {
	var all disk.Hits
	for i, id := range r.ids {
		hits, err := r.Rig.disk.Hits(id)
		if err != nil {
			return nil, err
		} else if hits.Count == 0 {
			return nil, fmt.Errorf("%s made no disk request that the fault applies to", r.Members[i].Spec.Name)
		}
		all.Count, all.Waited = all.Count+hits.Count, all.Waited+hits.Waited
	}
	if len(r.excuses) == 0 {
		return map[string]int64{"requests_delayed": all.Count, "waited_ns": int64(all.Waited)}, nil
	}
	return map[string]int64{"requests_failed": all.Count, "fair_exits": r.excuses.exits()}, nil
}

func (r *ruled) Heal(ctx context.Context) (err error) {
	for _, id := range r.ids {
		err = errors.Join(err, r.Rig.disk.Lift(id))
	}
	return errors.Join(err, r.excuses.end(ctx))
}

// excuses are those of one fault, one for each of its members.
type excuses []*cluster.Excuse

func (all excuses) exits() (n int64) {
	for _, e := range all {
		n += e.Exits()
	}
	return n
}

func (all excuses) end(ctx context.Context) (err error) {
	for _, e := range all {
		err = errors.Join(err, e.End(ctx))
	}
	return err
}

var diskCorrupt = Kind{
	Name:    "disk.corrupt",
	Summary: "kills the target, damages the file that it synced last, and starts it again at once",
	Params:  []Param{damageMode, damageBytes, diskFile},
	Answers: true,
	Holds:   HoldsProcess,
	Inject: func(ctx context.Context, s Site) (Effect, error) {
		d := damaged{s, make([]disk.Corruption, len(s.Members)), make(excuses, len(s.Members))}
		return d, each(s.Members, func(m *cluster.Member) error { return d.damage(ctx, slices.Index(s.Members, m)) })
	},
}

type damaged struct {
	Site
	wounds  []disk.Corruption
	excuses excuses
}

// cuts reports whether the damage changes a file's size, which a program can learn unseen.
func (d damaged) cuts() bool { return d.Param(damageMode) == "truncate" }

func (d damaged) damage(ctx context.Context, i int) (err error) {
	m, storage := d.Members[i], d.Rig.disk
	if err := switchOff(ctx, m); err != nil {
		return err
	}
	d.wounds[i], err = storage.Damage(disk.Damage{
		User: d.Rig.users[m.Spec.Name], Files: disk.Pattern(d.Param(diskFile)), Seed: d.diskSeed(i),
		Truncate: d.cuts(), Bytes: valueOf(d.Site, damageBytes, readSize),
	})
	id := d.wounds[i].ID
	if err != nil {
		return err
	} else if id == 0 {
		return fmt.Errorf("%s has written no data to a file that matches %s", m.Spec.Name, d.Param(diskFile))
	}
	// To stop on finding damage is right. The file is then restored, as its operator would.
	d.excuses[i] = m.Excuse(cluster.ExitExcuse{
		Fair:    func() bool { w, _ := storage.Corruption(id); return w.Met || d.cuts() },
		Repair:  func() error { return storage.Mend(id) },
		Lasting: true,
	})
	return m.Start(ctx)
}

func (d damaged) Prove(context.Context) (map[string]int64, error) {
	figures := map[string]int64{"fair_exits": d.excuses.exits()}
	for i, done := range d.wounds {
		name := d.Members[i].Spec.Name
		if w, err := d.Rig.disk.Corruption(done.ID); err != nil {
			return nil, err
		} else if !w.Met && d.excuses[i].Exits() == 0 {
			return nil, fmt.Errorf("%s has not read the damage to %s", name, w.Path)
		}
		figures["bytes_damaged"] += done.Bytes
		figures["offset_at_"+name] = done.Offset
	}
	return figures, nil
}

func (d damaged) Heal(ctx context.Context) error { return d.excuses.end(ctx) }
