package bank

import (
	"encoding/json"
	"math/big"
	"strconv"
	"strings"
)

// balances are the values of a read by the names of their accounts. The accounts of a list are "0", "1" and so on.
type balances map[string]json.RawMessage

// balancesOf decodes a list or a map, or null for no accounts.
func balancesOf(value json.RawMessage) (all balances, ok bool) {
	var list []json.RawMessage
	if json.Unmarshal(value, &list) != nil {
		err := json.Unmarshal(value, &all)
		return all, err == nil
	}
	all = make(balances, len(list))
	for i, balance := range list {
		all[strconv.Itoa(i)] = balance
	}
	return all, true
}

// money returns the balances that are amounts, their sum, and whether those are all.
func (b balances) money() (amounts map[string]int64, sum int64, all bool) {
	amounts = make(map[string]int64, len(b))
	for account, value := range b {
		if n, ok := amountOf(value); ok {
			amounts[account], sum = n, sum+n
		}
	}
	return amounts, sum, len(amounts) == len(b)
}

// amountOf decodes a whole number that a bank could hold. Systems that store text give it as a string.
func amountOf(value json.RawMessage) (int64, bool) {
	var number json.Number
	if json.Unmarshal(value, &number) != nil {
		return 0, false
	}
	n, err := number.Int64()
	if err != nil {
		exact, _, err := big.ParseFloat(number.String(), 10, 256, big.ToNearestEven)
		if err != nil || !exact.IsInt() {
			return 0, false
		}
		n, _ = exact.Int64()
	}
	return n, -mostMoney <= n && n <= mostMoney
}

// entry is a transfer of any history, whose accounts may have any names.
type entry struct {
	from, to string
	amount   int64
}

func entryOf(value json.RawMessage) entry {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(value, &fields)
	field := func(name string) json.RawMessage {
		if value, ok := fields[name]; ok {
			return value
		}
		return fields[":"+name]
	}
	account := func(value json.RawMessage) (name string) {
		if json.Unmarshal(value, &name) != nil {
			return string(value)
		}
		return name
	}
	amount, _ := amountOf(field("amount"))
	return entry{account(field("from")), account(field("to")), amount}
}

func (e entry) isIdle() bool { return e.from == e.to || e.amount == 0 }

func isMap(value json.RawMessage) bool { return strings.HasPrefix(string(value), "{") }
