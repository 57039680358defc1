package client

import (
	"encoding/json"
	"errors"
	"slices"
)

// Secret is a text, or {env: NAME} for the value of a variable. Only the name
// is locked or stored.
type Secret struct {
	text, env string
}

// In returns the secret's value.
func (s Secret) In(secrets map[string]string) string {
	if s.env != "" {
		return secrets[s.env]
	}
	return s.text
}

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
	var members map[string]json.RawMessage
	if json.Unmarshal(options, &members) != nil {
		return nil
	}
	for _, member := range members {
		if s := (Secret{}); s.UnmarshalJSON(member) == nil && s.env != "" {
			names = append(names, s.env)
		} else {
			names = append(names, SecretNames(member)...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
