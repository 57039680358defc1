package history

// Numbering numbers distinct values from 0, in the order that it meets them.
type Numbering struct {
	// Values holds the value of each number.
	Values  [][]byte
	numbers map[string]int32
}

// NewNumbering makes room for about so many values.
func NewNumbering(size int) *Numbering {
	return &Numbering{Values: make([][]byte, 0, size), numbers: make(map[string]int32, size)}
}

// Of returns the number of v, which must not change afterwards.
func (n *Numbering) Of(v []byte) int {
	number, ok := n.numbers[string(v)]
	if !ok {
		number = int32(len(n.Values))
		n.numbers[string(v)], n.Values = number, append(n.Values, v)
	}
	return int(number)
}

// Find returns the number of v, if it has one.
func (n *Numbering) Find(v []byte) (int, bool) {
	number, ok := n.numbers[string(v)]
	return int(number), ok
}
