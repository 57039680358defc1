package sample

import (
	"math/rand/v2"
	"strconv"

	"github.com/thesis/thesis/pkg/oracle"
)

// Logs is a correct store of logs, whose offsets have gaps. Half of its operations are polls.
type Logs struct {
	// Keys is how many logs are in use at once. Each is given up after Size sends, and a poll returns at most Page.
	Keys, Size, Page int
	sent             int
	logs             map[string][][2]int
}

// Ask implements System. A poll begins near the end of its log.
func (l *Logs) Ask(rng *rand.Rand) (f, key string, value any) {
	key = "k" + strconv.Itoa(l.sent/(l.Keys*l.Size)*l.Keys+rng.IntN(l.Keys))
	if rng.IntN(2) == 0 {
		return "poll", key, max(0, offsetAt(len(l.logs[key]))-rng.IntN(2*l.Page))
	}
	l.sent++
	return "send", key, l.sent
}

// offsetAt is the offset of a log's nth record.
func offsetAt(n int) int { return n + n/2 }

// Apply implements System.
func (l *Logs) Apply(f, key string, value any) (any, bool) {
	log := l.logs[key]
	if f == "send" {
		if l.logs == nil {
			l.logs = map[string][][2]int{}
		}
		l.logs[key] = append(log, [2]int{offsetAt(len(log)), value.(int)})
		return offsetAt(len(log)), true
	}
	page := [][2]int{}
	for _, record := range log {
		if record[0] >= value.(int) && len(page) < l.Page {
			page = append(page, record)
		}
	}
	return page, true
}

// Finish appends to a history the final read of each log, page by page.
func (l *Logs) Finish(records []oracle.Record) []oracle.Record {
	add := func(kind oracle.Type, key string, value any) {
		at := int64(len(records))
		records = append(records, oracle.Record{
			Index: at, Time: 1000 * at, Type: kind, F: "poll", Key: key, Value: JSON(value), Node: "n1", Final: true,
		})
	}
	for n := range (l.sent/(l.Keys*l.Size) + 1) * l.Keys {
		for key, from := "k"+strconv.Itoa(n), 0; from >= 0; {
			result, _ := l.Apply("poll", key, from)
			add(oracle.Invoke, key, from)
			add(oracle.Ok, key, result)
			from = -1
			for _, record := range result.([][2]int) {
				from = record[0] + 1
			}
		}
	}
	return records
}

// Log is a valid history of about n operations on logs, with its final reads.
func Log(n int) []oracle.Record {
	logs := &Logs{Keys: 8, Size: 128, Page: 8}
	// Each page of a final read takes in the sends of twice as many operations.
	return logs.Finish(Record(Shape{Ops: n * 2 * logs.Page / (2*logs.Page + 1), Clients: 20, Info: 0.05}, logs))
}
