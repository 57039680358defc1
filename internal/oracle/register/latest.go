package register

// latest keeps the last to begin of some operations, and the last that leaves another value.
type latest struct {
	*key
	// first and second are -1 until there is one.
	first, second int
}

func (k *key) newLatest() latest { return latest{k, -1, -1} }

func (l *latest) add(op int) {
	switch differs := l.first >= 0 && l.leaves(l.first) != l.leaves(op); {
	case op > l.first && differs:
		l.first, l.second = op, l.first
	case op > l.first:
		l.first = op
	case op > l.second && differs:
		l.second = op
	}
}

// but returns the last to begin of those that do not leave v, or -1.
func (l *latest) but(v value) int {
	if l.first >= 0 && l.leaves(l.first) == v {
		return l.second
	}
	return l.first
}

// beganAfter reports whether op, which may be -1 for none, began after a position.
func (k *key) beganAfter(op int, position int64) bool { return op >= 0 && k.ops[op].Invoke > position }
