package history

// names holds one copy of the text of each value. The zero value is empty.
type names struct {
	all map[string]name
	// recent spares most records the map. A name's place in it is told from its length and its ends.
	recent [256]name
}

type name struct{ json, text string }

// of returns the Text of a value that is not empty.
func (n *names) of(v []byte) (text string, isNew bool) {
	recent := &n.recent[byte(len(v))*31+v[min(1, len(v)-1)]*7+v[max(0, len(v)-2)]]
	if recent.json == string(v) {
		return recent.text, false
	}
	found, known := n.all[string(v)]
	if !known {
		if found = (name{string(v), Text(v)}); n.all == nil {
			n.all = map[string]name{}
		}
		n.all[found.json] = found
	}
	*recent = found
	return found.text, !known
}

// openOps holds the operation that each process has open. The zero value is empty.
type openOps struct {
	// low is for the numbers that most processes have.
	low  [1024]*Op
	rest map[int64]*Op
}

func (o *openOps) of(process int64) *Op {
	if uint64(process) < uint64(len(o.low)) {
		return o.low[process]
	}
	return o.rest[process]
}

// put records that a process has an operation open or, with nil, that it has none.
func (o *openOps) put(process int64, op *Op) {
	switch {
	case uint64(process) < uint64(len(o.low)):
		o.low[process] = op
	case op == nil:
		delete(o.rest, process)
	case o.rest == nil:
		o.rest = map[int64]*Op{process: op}
	default:
		o.rest[process] = op
	}
}
