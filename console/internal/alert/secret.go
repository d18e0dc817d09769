package alert

import "github.com/shardcron/shardcron/internal/field"

// Secret is a setting that is never printed. In a file, ${NAME} in it stands
// for an environment variable, and $${ for ${.
type Secret string

// String hides the value.
func (Secret) String() string { return "***" }

// MarshalText hides the value.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s *Secret) expand() error {
	text, err := field.ExpandVariables(string(*s))
	*s = Secret(text)
	return err
}
