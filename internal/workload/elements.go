package workload

import (
	"encoding/json"
	"slices"

	"github.com/thesis/thesis/pkg/schema"
)

// Elements decodes a list of integers, or null for an empty one. Systems that
// store text give them back as strings.
func Elements(value json.RawMessage) ([]int64, bool) {
	var numbers []json.Number
	if json.Unmarshal(value, &numbers) != nil {
		return nil, false
	}
	elements := make([]int64, len(numbers))
	for i, number := range numbers {
		n, err := number.Int64()
		if elements[i] = n; err != nil || n > schema.MaxInt || n < -schema.MaxInt {
			return nil, false
		}
	}
	return elements, true
}

// Holds reports whether a list of integers has an element.
func Holds(list, element json.RawMessage) bool {
	return slices.Contains(Integers(list), Integer(element))
}

// Integers decodes a list that a generator has already validated.
func Integers(value json.RawMessage) (list []int64) {
	_ = json.Unmarshal(value, &list)
	return list
}

// Integer decodes a number that a generator wrote.
func Integer(value json.RawMessage) (n int64) {
	_ = json.Unmarshal(value, &n)
	return n
}

// Member is an element of one key.
type Member struct {
	Key     string
	Element int64
}
