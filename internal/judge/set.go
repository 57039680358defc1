package judge

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/thesis/thesis/internal/prng"
	"github.com/thesis/thesis/pkg/oracle"
)

// integers decodes a list that the workload has already validated.
func integers(value json.RawMessage) (list []int64) {
	_ = json.Unmarshal(value, &list)
	return list
}

func integer(value json.RawMessage) (n int64) {
	_ = json.Unmarshal(value, &n)
	return n
}

// member is an element of one key.
type member struct {
	key     string
	element int64
}

// addsOf finds the add of each element, unless it failed.
func addsOf(ops []oracle.Op) map[member]oracle.Op {
	adds := map[member]oracle.Op{}
	for _, op := range ops {
		if op.F == "add" && op.Type != oracle.Fail {
			adds[member{op.Key, integer(op.Value)}] = op
		}
	}
	return adds
}

// confirmSet finds, in the witness, a read that holds what was not yet added, or
// a final one that lacks what was.
func confirmSet(witness, all []oracle.Op) error {
	adds, cited := addsOf(all), addsOf(witness)
	for _, read := range witness {
		if read.F != "read" || read.Type != oracle.Ok {
			continue
		}
		elements := integers(read.Value)
		for _, element := range elements {
			if add, ok := adds[member{read.Key, element}]; !ok || add.Invoke > read.Return {
				return nil
			}
		}
		for m, add := range cited {
			if read.Final && m.key == read.Key && add.Type == oracle.Ok && add.Return < read.Invoke && !slices.Contains(elements, m.element) {
				return nil
			}
		}
	}
	return errors.New("its witness shows no lost and no unwritten element")
}

// plantLostAdd takes an acknowledged element out of a final read.
func plantLostAdd(history []oracle.Record, ops []oracle.Op, rng *prng.Stream) string {
	type site struct {
		read    *oracle.Op
		element int64
	}
	var sites []site
	adds := addsOf(ops)
	for i, read := range ops {
		if !read.Final || read.Type != oracle.Ok {
			continue
		}
		for _, element := range integers(read.Value) {
			if add := adds[member{read.Key, element}]; add.Type == oracle.Ok && add.Return < read.Invoke {
				sites = append(sites, site{&ops[i], element})
			}
		}
	}
	if len(sites) == 0 {
		return ""
	}
	s := sites[rng.IntN(len(sites))]
	history[s.read.Return].Value, _ = json.Marshal(slices.DeleteFunc(integers(s.read.Value), func(n int64) bool { return n == s.element }))
	return fmt.Sprintf("the final read #%d of %s lacks the acknowledged element %d", s.read.Invoke, s.read.Key, s.element)
}
