package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Secret is a text, or {env: NAME} for the value of a variable. Only the name
// is locked or stored.
type Secret struct {
	text, env string
}

// Plain returns a secret that is a text, as for a default.
func Plain(text string) Secret { return Secret{text: text} }

// In returns the secret's value.
func (s Secret) In(secrets map[string]string) string {
	if s.env != "" {
		return secrets[s.env]
	}
	return s.text
}

// Text returns the secret as it is written, or "" if it is a variable's.
func (s Secret) Text() string { return s.text }

// MarshalJSON implements json.Marshaler.
func (s Secret) MarshalJSON() ([]byte, error) {
	if s.env != "" {
		return json.Marshal(map[string]string{"env": s.env})
	}
	return json.Marshal(s.text)
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Secret) UnmarshalJSON(data []byte) error {
	*s = Secret{}
	var reference map[string]string
	switch {
	case json.Unmarshal(data, &s.text) == nil:
	case json.Unmarshal(data, &reference) == nil && len(reference) == 1 && reference["env"] != "":
		s.env = reference["env"]
	case data[0] != '{' && data[0] != '[':
		s.text = string(data)
	default:
		return errors.New("expected a text or {env: NAME}")
	}
	return nil
}

// SecretNames lists the variables that a client's stored options name.
func SecretNames(options json.RawMessage) (names []string) {
	var tree any
	_ = json.Unmarshal(options, &tree)
	Reveal(tree, func(name string) string {
		names = append(names, name)
		return ""
	})
	slices.Sort(names)
	return slices.Compact(names)
}

// Reveal replaces each {env: NAME} inside decoded JSON with its value.
func Reveal(tree any, valueOf func(name string) string) any {
	switch tree := tree.(type) {
	case map[string]any:
		if name, _ := tree["env"].(string); len(tree) == 1 && name != "" {
			return valueOf(name)
		}
		for key, member := range tree {
			tree[key] = Reveal(member, valueOf)
		}
	case []any:
		for i, item := range tree {
			tree[i] = Reveal(item, valueOf)
		}
	}
	return tree
}

// Redactor replaces each secret with [NAME]: as it is, as quoting and URLs spell
// it, and each long word of it, such as the token of "Bearer TOKEN".
func Redactor(secrets map[string]string) *strings.Replacer {
	const longWord = 8
	masks := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		words := slices.DeleteFunc(strings.Fields(secrets[name]), func(word string) bool { return len(word) < longWord })
		for _, text := range append(words, secrets[name]) {
			for _, form := range spellings(text) {
				masks[form] = "[" + name + "]"
			}
		}
	}
	delete(masks, "")
	var pairs []string
	// The longest goes first, lest one secret that starts another leave the rest of it.
	for _, form := range slices.SortedFunc(maps.Keys(masks), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		pairs = append(pairs, form, masks[form])
	}
	return strings.NewReplacer(pairs...)
}

func spellings(text string) []string {
	inJSON, _ := json.Marshal(text)
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	inGo := inner(strconv.Quote(text))
	return []string{
		text, inner(string(inJSON)), inGo, inner(strconv.QuoteToASCII(text)), inHex(text), inHex(inGo), url.QueryEscape(text), url.PathEscape(text),
	}
}

// inHex escapes each byte that is not ASCII.
func inHex(text string) string {
	var escaped []byte
	for _, b := range []byte(text) {
		if b < utf8.RuneSelf {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, `\x%02x`, b)
		}
	}
	return string(escaped)
}
