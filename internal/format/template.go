package format

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"ksteady/internal/record"

	"ksteady/internal/hint"
)

const tokenHint = "use %s value, %k key, %t topic, %p partition, %o offset, %T timestamp, %h headers, " +
	"%S %K %R lengths, or %% for a percent sign"

// ParseTemplate returns the format that text describes, in kcat's tokens and
// escapes. A token may be followed by a modifier in braces; braces that hold
// anything else are literal text. With terminal, the record's bytes are made
// printable, while the template's own are written as they are.
func ParseTemplate(text string, terminal bool) (Format, error) {
	type step struct {
		literal []byte
		token   Format
	}
	var (
		steps   []step
		literal []byte
	)
	for text != "" {
		switch {
		case text[0] == '\\' && len(text) > 1 && text[1] != '%':
			b, size, err := parseEscape(text)
			if errors.Is(err, errUnknownEscape) {
				b, size = text[1], 2 // as in kcat
			} else if err != nil {
				return nil, err
			}
			literal, text = append(literal, b), text[size:]
		case strings.HasPrefix(text, "%%"):
			literal, text = append(literal, '%'), text[2:]
		case text[0] == '%':
			token, size, err := parseToken(text, terminal)
			if err != nil {
				return nil, hint.With(err, "%s", tokenHint)
			}
			steps = append(steps, step{literal, token})
			literal, text = nil, text[size:]
		default:
			literal, text = append(literal, text[0]), text[1:]
		}
	}
	return func(dst []byte, r *record.Record) []byte {
		for _, s := range steps {
			dst = s.token(append(dst, s.literal...), r)
		}
		return append(dst, literal...)
	}, nil
}

// parseToken reads the token that starts text, and returns its length too.
func parseToken(text string, terminal bool) (Format, int, error) {
	if len(text) == 1 {
		return nil, 0, errors.New("the format ends in a lone %")
	}
	letter, size := utf8.DecodeRuneInString(text[1:])
	size++
	if inside, ok := strings.CutPrefix(text[size:], "{"); ok {
		if modifier, _, ok := strings.Cut(inside, "}"); ok {
			if token := modifiedToken(letter, modifier, terminal); token != nil {
				return token, size + len(modifier) + len("{}"), nil
			}
		}
	}
	if token := plainToken(letter, terminal); token != nil {
		return token, size, nil
	}
	return nil, 0, fmt.Errorf("unknown token %q in the format", text[:size])
}

// plainToken returns nil where letter names no token.
func plainToken(letter rune, terminal bool) Format {
	encode := verbatim(terminal)
	switch letter {
	case 'S':
		return numberToken(func(r *record.Record) int64 { return length(r.Value) })
	case 'K':
		return numberToken(func(r *record.Record) int64 { return length(r.Key) })
	case 'p':
		return numberToken(func(r *record.Record) int64 { return int64(r.Partition) })
	case 'o':
		return numberToken(func(r *record.Record) int64 { return r.Offset })
	case 'T':
		return numberToken(millisOf)
	case 'R':
		return func(dst []byte, r *record.Record) []byte {
			var prefix [prefixSize]byte
			binary.BigEndian.PutUint32(prefix[:], uint32(length(r.Value)))
			if terminal {
				return AppendPrintable(dst, prefix[:])
			}
			return append(dst, prefix[:]...)
		}
	}
	return bytesToken(letter, encode, encode)
}

// modifiedToken returns nil where letter takes no such modifier.
func modifiedToken(letter rune, modifier string, terminal bool) Format {
	switch {
	case modifier == "base64":
		return bytesToken(letter, base64.StdEncoding.AppendEncode, verbatim(terminal))
	case modifier == "hex":
		return bytesToken(letter, hex.AppendEncode, verbatim(terminal))
	case modifier == "json" && letter == 'h':
		return func(dst []byte, r *record.Record) []byte { return appendHeaders(dst, r.Headers, terminal) }
	case modifier == "json" && letter == 'k':
		return documentToken(letter, func(r *record.Record) *record.Document { return &documentsOf(r).Key }, terminal)
	case modifier == "json" && (letter == 's' || letter == 'v'):
		return documentToken(letter, func(r *record.Record) *record.Document { return &documentsOf(r).Value }, terminal)
	case modifier == "json":
		return bytesToken(letter, jsonEncoder(terminal), nil)
	case modifier == "rfc3339" && letter == 'T':
		return appendRFC3339
	}
	return nil
}

func numberToken(number func(*record.Record) int64) Format {
	return func(dst []byte, r *record.Record) []byte { return strconv.AppendInt(dst, number(r), 10) }
}

// bytesToken returns nil where letter names none of the record's bytes.
func bytesToken(letter rune, encode, encodeHeaderName encoder) Format {
	switch letter {
	case 's', 'v':
		return func(dst []byte, r *record.Record) []byte { return encode(dst, r.Value) }
	case 'k':
		return func(dst []byte, r *record.Record) []byte { return encode(dst, r.Key) }
	case 't':
		return func(dst []byte, r *record.Record) []byte { return encode(dst, bytesOf(r.Topic)) }
	case 'h':
		return func(dst []byte, r *record.Record) []byte {
			for i, h := range r.Headers {
				if i > 0 {
					dst = append(dst, ',')
				}
				dst = append(encodeHeaderName(dst, bytesOf(h.Key)), '=')
				if h.Value == nil {
					dst = append(dst, "NULL"...)
				} else {
					dst = encode(dst, h.Value)
				}
			}
			return dst
		}
	}
	return nil
}

// documentToken writes a part as JSON: a decoded one is JSON already.
func documentToken(letter rune, document func(*record.Record) *record.Document, terminal bool) Format {
	quoted := bytesToken(letter, jsonEncoder(terminal), nil)
	return func(dst []byte, r *record.Record) []byte {
		if doc := document(r); anyJSON(doc) || isJSON(doc.Type, doc.Text) {
			return appendDocument(dst, doc.Text, terminal)
		}
		return quoted(dst, r)
	}
}

// jsonEncoder writes a string or null. Bytes that no JSON string can hold go in
// an object, so that they are never mistaken for text.
func jsonEncoder(terminal bool) encoder {
	return func(dst, data []byte) []byte {
		dst, ok := appendString(dst, data, terminal)
		if ok {
			return dst
		}
		return append(appendBase64String(append(dst, `{"base64":`...), data), '}')
	}
}

func appendRFC3339(dst []byte, r *record.Record) []byte {
	if !r.HasTime() {
		return append(dst, '-')
	}
	return r.Timestamp.UTC().AppendFormat(dst, "2006-01-02T15:04:05.000Z")
}
