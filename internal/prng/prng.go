// Package prng draws the choices of a world from its seed. The algorithm is
// spelled out here, rather than taken from a library, because it may never
// change: a seed must give the same world in every release.
package prng

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math/bits"
)

// Name is what world.thesis calls this generator.
const Name = "splitmix64"

// Stream is SplitMix64. It is a math/rand/v2 Source, and not safe for concurrent use.
type Stream struct{ state uint64 }

// New returns the stream for one purpose, such as ("client", 3). Streams are
// independent, so a draw added to one moves no other.
func New(seed int64, purpose string, n int) *Stream {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d/%s/%d", seed, purpose, n))
	return &Stream{binary.BigEndian.Uint64(sum[:])}
}

// Uint64 draws 64 bits.
func (s *Stream) Uint64() uint64 {
	s.state += 0x9e3779b97f4a7c15
	z := s.state
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// IntN draws from 0 to n-1.
func (s *Stream) IntN(n int) int {
	high, _ := bits.Mul64(s.Uint64(), uint64(n))
	return int(high)
}

// Seed draws a seed that canonical JSON can hold.
func (s *Stream) Seed() int64 { return int64(s.Uint64() >> 11) }

// Choose draws k different items, in the order drawn.
func Choose[T any](s *Stream, items []T, k int) []T {
	pool := append([]T(nil), items...)
	for i := range k {
		j := i + s.IntN(len(pool)-i)
		pool[i], pool[j] = pool[j], pool[i]
	}
	return pool[:k]
}
