package bank

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// tidy returns what the history keeps of the answer to a read: a list, unless its accounts are not numbered from 0.
// A balance that is null, or a number that no account could hold, is wrong but well formed, and is kept for the oracle.
// list is nil if there is any such, or if it is not a list.
func tidy(answer json.RawMessage) (recorded json.RawMessage, list []int64, err error) {
	shown, ok := balancesOf(answer)
	byName := make(map[string]any, len(shown))
	for account, value := range shown {
		var number json.Number
		if amount, whole := amountOf(value); whole {
			byName[account] = amount
		} else if ok = ok && json.Unmarshal(value, &number) == nil; number == "" {
			byName[account] = nil
		} else {
			byName[account] = number.String()
		}
	}
	if !ok {
		return nil, nil, fmt.Errorf("a read returned what is neither a list nor a map of numbers: `%s`", answer)
	}
	inOrder := make([]any, len(byName))
	for i := range inOrder {
		if inOrder[i], ok = byName[strconv.Itoa(i)]; !ok {
			recorded, err = json.Marshal(byName)
			return recorded, nil, err
		} else if amount, whole := inOrder[i].(int64); whole {
			list = append(list, amount)
		}
	}
	if len(list) < len(inOrder) {
		list = nil
	}
	recorded, err = json.Marshal(inOrder)
	return recorded, list, err
}
