package evidence

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/thesis/thesis/internal/workload"
	"github.com/thesis/thesis/pkg/oracle"
	"github.com/thesis/thesis/pkg/schema"
)

// History calls visit with each record of a history, in order. A history may be too large to hold
// in memory, so each call reads it anew.
type History func(visit func(oracle.Record) error) error

// OpenHistory returns the history in a file, and its number of records. Reading it fails if the
// file has changed since.
func OpenHistory(path string) (h History, records int64, err error) {
	was, err := eachLine(path, func(int64, []byte) error { records++; return nil })
	return func(visit func(oracle.Record) error) error {
		is, err := eachLine(path, func(_ int64, line []byte) error {
			var r oracle.Record
			if err := json.Unmarshal(line, &r); err != nil {
				return err
			}
			return visit(r)
		})
		if err == nil && is != was {
			err = schema.HostError.Reason("%s was changed while it was being judged", filepath.Base(path)).
				Try("see that no oracle of yours writes to the files that its request names")
		}
		return err
	}, records, err
}

// eachLine visits a file's lines, counted from 0, and returns its checksum.
func eachLine(path string, visit func(index int64, line []byte) error) (uint32, error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	sum := crc32.NewIEEE()
	lines := bufio.NewScanner(io.TeeReader(f, sum))
	lines.Buffer(make([]byte, 1<<16), MaxHistory)
	for index := int64(0); lines.Scan(); index++ {
		if err := visit(index, lines.Bytes()); err != nil {
			return 0, fmt.Errorf("%s, line %d: %w", filepath.Base(path), index+1, err)
		}
	}
	return sum.Sum32(), lines.Err()
}

// CopyHistory writes a new copy of a history's file, with an anomaly planted in it.
func CopyHistory(from, to string, anomaly workload.Planted) error {
	f, err := create(to, MaxHistory*2)
	if err != nil {
		return err
	}
	_, err = eachLine(from, func(index int64, line []byte) (err error) {
		if anomaly.Changes(index) {
			var r oracle.Record
			if err = json.Unmarshal(line, &r); err == nil {
				anomaly.Apply(&r)
				line, err = json.Marshal(r)
			}
		}
		return cmp.Or(err, f.write(line, []byte{'\n'}))
	})
	return errors.Join(err, f.close())
}

// Ops visits the operations that oracle.Pair would return, but in the order in which they ended.
// Those that never ended come last.
func (h History) Ops(visit func(oracle.Op)) error {
	open, next := map[int64]oracle.Op{}, int64(0)
	err := h(func(r oracle.Record) error {
		op, isOpen := open[r.Process]
		switch {
		case r.Index != next:
			return fmt.Errorf("index %d is out of sequence", r.Index)
		case r.Type == oracle.Invoke && isOpen:
			return fmt.Errorf("process %d already has an open operation", r.Process)
		case r.Type == oracle.Invoke:
			open[r.Process] = oracle.Op{
				Invoke: r.Index, Return: oracle.Never, Start: r.Time, Process: r.Process, Type: oracle.Info,
				F: r.F, Key: r.Key, Value: r.Value, Node: r.Node, Final: r.Final,
			}
		case r.Type != oracle.Ok && r.Type != oracle.Fail && r.Type != oracle.Info:
			return fmt.Errorf("unknown type %q", r.Type)
		case !isOpen || op.F != r.F || op.Key != r.Key:
			return fmt.Errorf("process %d completes an operation that it did not invoke", r.Process)
		default:
			op.Complete(r)
			delete(open, r.Process)
			visit(op)
		}
		next++
		return nil
	})
	if err == nil {
		for _, op := range slices.SortedFunc(maps.Values(open), byInvoke) {
			visit(op)
		}
	}
	return err
}

func byInvoke(a, b oracle.Op) int { return cmp.Compare(a.Invoke, b.Invoke) }

// Select returns the operations that keep accepts, in order of invocation. It sets aside room for
// so many, which costs no resident memory until it is used.
func (h History) Select(room int64, keep func(oracle.Op) bool) ([]oracle.Op, error) {
	ops, known := make([]oracle.Op, 0, room), map[string]string{}
	shared := func(s string) string {
		if _, ok := known[s]; !ok {
			known[s] = s
		}
		return known[s]
	}
	err := h.Ops(func(op oracle.Op) {
		if keep(op) {
			op.Type, op.F, op.Key = oracle.Type(shared(string(op.Type))), shared(op.F), shared(op.Key)
			op.Node, op.Error = shared(op.Node), shared(op.Error)
			ops = append(ops, op)
		}
	})
	slices.SortFunc(ops, byInvoke)
	return ops, err
}
