package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/thesis/thesis/internal/shard"
	"github.com/thesis/thesis/pkg/schema"
)

// shardFlag is --shard I/N. Its Count is 0 until it is given.
type shardFlag struct{ schema.Shard }

func (s *shardFlag) Set(text string) error {
	i, n, _ := strings.Cut(text, "/")
	index, badIndex := strconv.ParseUint(i, 10, 31)
	count, badCount := strconv.ParseUint(n, 10, 31)
	switch {
	case badIndex != nil || badCount != nil || count < 1 || count > shard.MaxShards:
		return fmt.Errorf("it must be I/N, such as 0/4, with N from 1 to %d", shard.MaxShards)
	case index >= count:
		return fmt.Errorf("shards count from 0, so the last of %d is %d/%d", count, count-1, count)
	}
	s.Index, s.Count = int(index), int(count)
	return nil
}

func (s *shardFlag) String() string {
	if s.Count == 0 {
		return ""
	}
	return s.Shard.String()
}

func (*shardFlag) Type() string { return "I/N" }

// addShardsTo is for the commands whose worlds can be shared out, and whose RunE is set.
func (f *worldFlags) addShardsTo(cmd *cobra.Command) {
	cmd.Flags().Var(&f.shard, "shard", "run only part I of N, counted from 0, for thesis merge; needs --seed")
	work := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if f.shard.Count > 0 && !cmd.Flags().Changed("seed") {
			return schema.ConfigInvalid.Reason("--shard needs --seed, or each shard would be part of another run").
				Try("give every shard the same --seed, such as the number of the build")
		}
		return work(cmd, args)
	}
}

// part returns the shard that was asked for, of a run of some worlds, or nil.
func (f *worldFlags) part(worlds int) *schema.Shard {
	if f.shard.Count == 0 {
		return nil
	}
	return &schema.Shard{Index: f.shard.Index, Count: f.shard.Count, Worlds: worlds}
}

// share returns those of a run's worlds that are to be played here.
func (f *worldFlags) share(worlds []schema.World) []schema.World {
	shard := f.part(len(worlds))
	if shard == nil {
		return worlds
	}
	own := make([]schema.World, shard.Size())
	for i := range own {
		own[i] = worlds[shard.Number(i+1)-1]
	}
	return own
}

// size is the number of them.
func (f *worldFlags) size(worlds int) int {
	if shard := f.part(worlds); shard != nil {
		return shard.Size()
	}
	return worlds
}

// whole describes a sharded run for its merge.
func (f *worldFlags) whole(worlds []schema.World) (whole *schema.Whole, err error) {
	if f.part(len(worlds)) != nil {
		whole = &schema.Whole{}
		whole.Plan, err = planDigest(worlds)
	}
	return whole, err
}

func planDigest(worlds []schema.World) (schema.Digest, error) {
	digests := make([]schema.Digest, len(worlds))
	for i, w := range worlds {
		data, err := schema.Canonical(w)
		if err != nil {
			return schema.Digest{}, err
		}
		digests[i] = schema.Sum(data)
	}
	return schema.PlanDigest(digests), nil
}
