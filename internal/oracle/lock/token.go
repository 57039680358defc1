package lock

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/thesis/thesis/internal/oracle/history"
)

// token is an integer of any size, in decimal with no leading zero. It is nil for null.
type token []byte

// tokenOf reads null, an integer, or a string that spells one.
func tokenOf(value []byte) (_ token, ok bool) {
	if string(value) == history.Null {
		return nil, true
	}
	digits, negative := bytes.CutPrefix(bytes.Trim(value, `"`), []byte("-"))
	if len(digits) == 0 || slices.ContainsFunc(digits, func(b byte) bool { return b < '0' || b > '9' }) {
		return nil, false
	}
	for len(digits) > 1 && digits[0] == '0' {
		digits = digits[1:]
	}
	if negative && digits[0] != '0' {
		return append(token("-"), digits...), true
	}
	return digits, true
}

func (t token) compare(other token) int {
	size := cmp.Or(cmp.Compare(len(t), len(other)), bytes.Compare(t, other))
	switch negative, otherNegative := t[0] == '-', other[0] == '-'; {
	case negative && otherNegative:
		return -size
	case negative:
		return -1
	case otherNegative:
		return 1
	}
	return size
}

// byToken lists the holds that have a token, from the lowest, and those that share one in the order of their grants.
func (k *key) byToken() []*hold {
	rising := slices.DeleteFunc(slices.Clone(k.granted), func(h *hold) bool { return h.token == nil })
	slices.SortFunc(rising, func(a, b *hold) int {
		return cmp.Or(a.token.compare(b.token), cmp.Compare(a.Return, b.Return))
	})
	return rising
}

// stale finds the first hold whose token is below that of one which came before it: one that was granted before it
// was asked for or, on a lock whose holds never overlapped, before it can have ended.
func stale(rising []*hold, overlapped bool) (earlier, later *hold) {
	// above is the first to be granted of those with a higher token.
	var above *hold
	for i, h := range slices.Backward(rising) {
		bound := h.until
		if overlapped {
			bound = h.Invoke
		}
		if above != nil && above.Return < bound && (later == nil || h.Return < later.Return) {
			earlier, later = above, h
		}
		firstOfToken := i == 0 || !bytes.Equal(rising[i-1].token, h.token)
		if firstOfToken && (above == nil || h.Return < above.Return) {
			above = h
		}
	}
	return earlier, later
}

// repeated finds the first hold that has the token of another, which it does not renew.
func repeated(rising []*hold) (earlier, later *hold) {
	for i := 1; i < len(rising); i++ {
		a, b := rising[i-1], rising[i]
		if bytes.Equal(a.token, b.token) && b.renews != a && (later == nil || b.Return < later.Return) {
			earlier, later = a, b
		}
	}
	return earlier, later
}
