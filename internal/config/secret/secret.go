// Package secret holds text that must not be shown.
package secret

import (
	"fmt"
	"io"
)

const mask = "[hidden]"

// Text is a password, a key or a token. It prints and marshals as a mask.
type Text string

// Reveal returns the text, for the protocol that needs it.
func (t Text) Reveal() string { return string(t) }

// Format implements fmt.Formatter, for every verb.
func (Text) Format(f fmt.State, _ rune) { io.WriteString(f, mask) }

// MarshalText implements encoding.TextMarshaler.
func (Text) MarshalText() ([]byte, error) { return []byte(mask), nil }
