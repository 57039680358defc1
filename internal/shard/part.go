package shard

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/thesis/thesis/pkg/schema"
)

// MaxShards bounds the shards of one run.
const MaxShards = 10_000

// Part says which shard of a run to play, as --shard I/N does. The zero Part is the whole run.
type Part struct{ Index, Count int }

// Set reads I/N.
func (p *Part) Set(text string) error {
	i, n, _ := strings.Cut(text, "/")
	index, badIndex := strconv.ParseUint(i, 10, 31)
	count, badCount := strconv.ParseUint(n, 10, 31)
	switch {
	case badIndex != nil || badCount != nil || count < 1 || count > MaxShards:
		return fmt.Errorf("it must be I/N, such as 0/4, with N from 1 to %d", MaxShards)
	case index >= count:
		return fmt.Errorf("shards count from 0, so the last of %d is %d/%d", count, count-1, count)
	}
	*p = Part{int(index), int(count)}
	return nil
}

func (p Part) String() string {
	if p.Count == 0 {
		return ""
	}
	return p.of(0).String()
}

// Type names the form that Set reads.
func (Part) Type() string { return "I/N" }

// of returns the part as a shard of a run of some worlds, or nil for the whole run.
func (p Part) of(worlds int) *schema.Shard {
	if p.Count == 0 {
		return nil
	}
	return &schema.Shard{Index: p.Index, Count: p.Count, Worlds: worlds}
}

// Size returns how many of a run's worlds are in the part.
func (p Part) Size(worlds int) int { return len(p.numbers(worlds)) }

// numbers lists the worlds of a run that are in the part, counted from 1.
func (p Part) numbers(worlds int) (numbers []int) {
	own := schema.Shard{Index: p.Index, Count: max(p.Count, 1), Worlds: worlds}
	for i := range own.Size() {
		numbers = append(numbers, own.Number(i+1))
	}
	return numbers
}
