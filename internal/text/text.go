// Package text turns the bytes of a text file into UTF-8.
package text

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// NewReader returns a reader of r that drops a byte order mark, and decodes UTF-16
// where the mark says so. It leaves any other bytes as they are.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Of is NewReader for a whole file.
func Of(data []byte) string {
	decoded, _ := io.ReadAll(NewReader(bytes.NewReader(data))) // what cannot be decoded becomes U+FFFD
	return string(decoded)
}
