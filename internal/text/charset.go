package text

import (
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"
)

// Charset is a character set that a user has named. The zero Charset is UTF-8.
type Charset struct {
	// Name is the same for all of its aliases.
	Name string
	encoding.Encoding
}

// ParseCharset takes the names that browsers know, and then those of IANA, which adds the code pages of DOS.
func ParseCharset(name string) (Charset, error) {
	e, err := htmlindex.Get(name)
	if err != nil {
		e, _ = ianaindex.IANA.Encoding(name)
	}
	switch name, _ = ianaindex.IANA.Name(e); {
	case e == nil || name == "":
		return Charset{}, errors.New("write a character set such as windows-1252, macintosh, cp850, shift_jis or gbk")
	case name == "UTF-8":
		return Charset{}, nil
	case strings.HasPrefix(name, "ISO-2022"), strings.HasPrefix(name, "HZ"):
		return Charset{}, errors.New("it cannot be read from the middle of a file; convert the file with iconv")
	}
	return Charset{name, e}, nil
}

// NewReader returns a reader of r as UTF-8. What is not in the character set becomes U+FFFD.
func (c Charset) NewReader(r io.Reader) io.Reader { return transform.NewReader(r, c.NewDecoder()) }
