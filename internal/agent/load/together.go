package load

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
)

// standIn is one write in the history that stands in for markers.
type standIn struct {
	// shown holds the different answers of each node, which have been the same since still.
	shown [][]string
	still time.Time
	// write was last sent at tried, when the nodes showed before.
	write        workload.Request
	before       [][]string
	tried        time.Time
	acknowledged bool
	// since is when it was acknowledged or, until then, first sent.
	since time.Time
}

// movesTogether is hasCaughtUp without markers. Nodes that agree on an answer that adds up have settled. Otherwise
// they may only be behind, so once they stand still it sends one write, and each must show that. If that cannot be
// told, then after two thirds of timeouts.recover it is enough that they agree, or that each has changed.
func (l *Load) movesTogether(ctx context.Context, s *standIn) error {
	shown, err := l.answers(ctx)
	if err != nil {
		return err
	}
	if !slices.EqualFunc(shown, s.shown, slices.Equal) {
		s.shown, s.still = shown, time.Now()
	}
	all := distinct(slices.Concat(shown...))
	r, reckons := l.Generator.(workload.Reckoner)
	if len(all) == 1 && (!reckons || r.AddsUp([]byte(all[0]))) {
		return nil
	}
	var unchanged []string
	for i, before := range s.before {
		if slices.ContainsFunc(shown[i], func(answer string) bool { return slices.Contains(before, answer) }) {
			unchanged = append(unchanged, l.probers[i].node)
		}
	}
	lacksWrite := func(answer string) bool {
		return !slices.ContainsFunc(slices.Concat(s.before...), func(before string) bool {
			return reckons && r.Follows([]byte(before), s.write, []byte(answer))
		})
	}
	overdue := s.before != nil && time.Since(s.since) >= 2*l.world.Timeouts.Recover/3
	if unchanged == nil && !slices.ContainsFunc(all, lacksWrite) || overdue && (unchanged == nil || len(all) == 1) {
		return nil
	}
	if !s.acknowledged && time.Since(s.still) >= notable && time.Since(s.tried) >= markEvery {
		l.sendStandIn(ctx, s)
	}
	if unchanged != nil {
		return fmt.Errorf("%v did not show a write that was sent after the load", unchanged)
	}
	return errors.New("the nodes were still changing")
}

// answers reads each node several times, since an address may have several replicas behind it.
func (l *Load) answers(ctx context.Context) ([][]string, error) {
	shown := make([][]string, len(l.probers))
	for i, w := range l.probers {
		for range relapseReads {
			if reply, err := l.probe(ctx, w, l.probeRead()); err == nil {
				shown[i] = append(shown[i], string(reply.Value))
			} else if shown[i] == nil {
				return nil, err
			}
		}
		shown[i] = distinct(shown[i])
	}
	return shown, nil
}

func distinct(answers []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(answers)))
}

// sendStandIn tries each node until one acknowledges the write.
func (l *Load) sendStandIn(ctx context.Context, s *standIn) {
	read := l.probeRead()
	keys, _ := l.kind.Keys(read.F, read.Key, read.Value)
	s.write = l.Write(keys[0])
	s.acknowledged = slices.ContainsFunc(l.workers[:len(l.probers)], func(w *worker) bool {
		return l.perform(ctx, w, s.write, false).Type == oracle.Ok
	})
	if s.acknowledged || s.before == nil {
		s.since = time.Now()
	}
	s.before, s.tried = s.shown, time.Now()
}
