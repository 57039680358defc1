package lock

import (
	"bytes"
	"encoding/json"
	"math/big"
)

const null = "null"

// tokenOf reads an integer, or a string that spells one. It returns nil for any other value.
func tokenOf(value json.RawMessage) *big.Int {
	digits := string(bytes.Trim(value, `"`))
	if n, ok := new(big.Int).SetString(digits, 10); ok && digits[0] != '+' {
		return n
	}
	return nil
}
