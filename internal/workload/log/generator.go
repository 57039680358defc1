package log

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/schema"
)

const (
	// size is about how many sends a log gets before it is frozen.
	size = 128
	// recent is how many of a log's last records a poll may go back over, to compare one node's with another's.
	recent = 8
	// A final read gives up on a log that has shown so many records for each send, and for one more.
	mostCopies = 64
)

type generator struct {
	*workload.Keyspace
	mix []schema.Weight

	mu   sync.Mutex
	logs map[string]*progress
}

// progress is what the clients know of one log.
type progress struct {
	sends int
	// offsets lists, in order, those that were acknowledged or polled. The final reads must show them all.
	offsets []int64
	// tail follows the highest offset that was polled.
	tail int64
}

func newGenerator(w schema.Workload, _ json.RawMessage) workload.Generator {
	return &generator{Keyspace: workload.NewKeyspace(w.Keys, size), mix: w.Mix, logs: map[string]*progress{}}
}

// log returns the progress of a key. The caller holds the lock.
func (g *generator) log(key string) *progress {
	if g.logs[key] == nil {
		g.logs[key] = &progress{}
	}
	return g.logs[key]
}

func (p *progress) learn(offset int64) {
	if at, known := slices.BinarySearch(p.offsets, offset); !known {
		p.offsets = slices.Insert(p.offsets, at, offset)
	}
}

func number(n int64) json.RawMessage { return strconv.AppendInt(nil, n, 10) }

func fromStart(key string) workload.Request { return Poll.On(key, number(0)) }

func (g *generator) Next(rng *prng.Stream, reader bool) workload.Request {
	if workload.Draw(rng, g.mix) == Poll.F || reader {
		key := g.ToRead(rng)
		return Poll.On(key, number(g.toPoll(rng, key)))
	}
	return g.Lasting(rng)
}

// toPoll mostly follows the tail of a log, where a reader skips a record that commits late. Otherwise it goes
// back a little, or anywhere.
func (g *generator) toPoll(rng *prng.Stream, key string) int64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.log(key)
	switch choice, known := rng.IntN(10), len(p.offsets); {
	case known == 0 || choice == 0:
		return 0
	case choice == 1:
		return p.offsets[rng.IntN(known)]
	case choice <= 3:
		return p.offsets[known-1-rng.IntN(min(known, recent))]
	}
	return p.tail
}

func (g *generator) Write(key string) workload.Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.log(key).sends++
	return Send.On(key, g.Unique(key))
}

func (g *generator) Lasting(rng *prng.Stream) workload.Request { return g.Write(g.ToWrite(rng)) }

func (g *generator) Complete(req workload.Request, value json.RawMessage) (json.RawMessage, error) {
	if req.Operation == Send {
		return g.sent(req.Key, value)
	}
	page, ok := decodePage(value)
	if !ok {
		return nil, fmt.Errorf(
			"a poll returned what is not a list of [offset, integer], with offsets from 0 to 2^53: `%s`", value)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.log(req.Key)
	for _, record := range page {
		p.learn(record[0])
		p.tail = max(p.tail, record[0]+1)
	}
	return json.Marshal(page)
}

func (g *generator) sent(key string, value json.RawMessage) (json.RawMessage, error) {
	var written json.Number
	_ = json.Unmarshal(value, &written)
	offset, ok := decodeOffset(written)
	if !ok {
		return nil, fmt.Errorf("a send returned what is not an offset, a whole number from 0 to 2^53: `%s`", value)
	}
	g.Acknowledge(key)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.log(key).learn(offset)
	return number(offset), nil
}

func decodeOffset(written json.Number) (int64, bool) {
	offset, err := written.Int64()
	return offset, err == nil && offset >= 0 && offset <= schema.MaxInt+1
}

// decodePage reads pairs of an offset and an element, or null for none. Systems that store text give strings.
func decodePage(value json.RawMessage) ([][2]int64, bool) {
	var pairs [][]json.Number
	if json.Unmarshal(value, &pairs) != nil {
		return nil, false
	}
	page := make([][2]int64, len(pairs))
	for i, pair := range pairs {
		if len(pair) != 2 {
			return nil, false
		}
		offset, ok := decodeOffset(pair[0])
		element, err := pair[1].Int64()
		if page[i] = [2]int64{offset, element}; !ok || err != nil {
			return nil, false
		}
	}
	return page, true
}

func (g *generator) Final() []workload.Request { return g.Each(fromStart) }

// Page goes on after a page's last record. It stops at an empty page, at one that went back, and in a log that
// has far more records than sends. Each page that it follows has a new offset, so it does stop.
func (g *generator) Page(req workload.Request, value json.RawMessage) (workload.Request, bool) {
	page, _ := decodePage(value)
	if len(page) == 0 {
		return req, false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	p, last := g.log(req.Key), page[len(page)-1][0]
	read, _ := slices.BinarySearch(p.offsets, last)
	return Poll.On(req.Key, number(last+1)), last >= workload.Integer(req.Value) && read < mostCopies*(p.sends+1)
}

func (g *generator) Probe() (_, write workload.Request) {
	return fromStart(workload.ProbeKey), g.Write(workload.ProbeKey)
}

func (*generator) Empty(value json.RawMessage) bool { return string(value) == "[]" }

// recordsOf joins the completed pages of a read.
func recordsOf(value json.RawMessage) [][2]int64 {
	var pages [][][2]int64
	_ = json.Unmarshal(value, &pages)
	return slices.Concat(pages...)
}

func (*generator) Shows(value json.RawMessage, write workload.Request) bool {
	element := workload.Integer(write.Value)
	return slices.ContainsFunc(recordsOf(value), func(record [2]int64) bool { return record[1] == element })
}

func (g *generator) Lacks(read workload.Request, value json.RawMessage) (lacks int) {
	shown := map[int64]bool{}
	for _, record := range recordsOf(value) {
		shown[record[0]] = true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, offset := range g.log(read.Key).offsets {
		if !shown[offset] {
			lacks++
		}
	}
	return lacks
}
