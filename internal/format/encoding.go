package format

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"ksteady/internal/hint"

	"ksteady/internal/text"
)

const (
	utf8BOM   = "\xef\xbb\xbf"
	sniffSize = 4
)

// sniff settles the encoding of text from its first bytes, once there are
// enough. A shorter first line is enough too, since it may have been typed.
func (s *source) sniff() {
	head := s.pending[:min(len(s.pending), sniffSize)]
	if i := bytes.IndexAny(head, "\n\x00"); i >= 0 && head[i] == '\n' {
		head = head[:i+1]
	} else if len(head) < sniffSize && s.err == nil {
		return
	}
	s.sniffing = false
	switch err := notText(string(head), s.charset.Encoding != nil); {
	case err != nil:
		s.pending, s.err = nil, err
	case bytes.HasPrefix(head, []byte(utf8BOM)):
		s.skip(len(utf8BOM))
		s.overruled = s.charset.Encoding != nil
	case bytes.HasPrefix(head, []byte(littleEndian.mark())):
		s.skip(2)
		s.startUTF16(littleEndian)
	case bytes.HasPrefix(head, []byte(bigEndian.mark())):
		s.skip(2)
		s.startUTF16(bigEndian)
	case s.charset.Encoding != nil:
		s.startCharset()
	}
}

// notText explains input that starts with head and would be sent as garbage. With named, the user has given its character set.
func notText(head string, named bool) error {
	if len(head) < sniffSize {
		return nil
	}
	refuse := func(what, fix string) error {
		return hint.With(errors.New("the input is "+what), "%s; or send its exact bytes with {whole} or {delimiter}", fix)
	}
	ascii := func(c byte) bool { return c >= ' ' && c <= '~' || isSpace(c) }
	switch {
	case head[:3] == "\x1f\x8b\x08":
		return refuse("compressed with gzip", "pipe it through gzip -dc")
	case head == "\x28\xb5\x2f\xfd":
		return refuse("compressed with zstd", "pipe it through zstd -dc")
	case head == "\xfd7zX":
		return refuse("compressed with xz", "pipe it through xz -dc")
	case head == "PK\x03\x04":
		return refuse("a zip archive or a spreadsheet", "unpack it, or save it as text")
	case head == "\xff\xfe\x00\x00", head == "\x00\x00\xfe\xff":
		return refuse("UTF-32", "pipe it through iconv -f UTF-32 -t UTF-8")
	case named:
	case ascii(head[0]) && head[1] == 0 && ascii(head[2]) && head[3] == 0:
		return refuse("UTF-16 without a byte order mark", "pipe it through iconv -f UTF-16LE -t UTF-8")
	case head[0] == 0 && ascii(head[1]) && head[2] == 0 && ascii(head[3]):
		return refuse("UTF-16 without a byte order mark", "pipe it through iconv -f UTF-16BE -t UTF-8")
	}
	return nil
}

// startUTF16 has the rest of the input decoded, beginning with what is pending.
func (s *source) startUTF16(order ByteOrder) {
	s.src, s.utf16 = text.NewReader(io.MultiReader(strings.NewReader(order.mark()), s.unread())), order
}

// startCharset is startUTF16 for the character set that was named.
func (s *source) startCharset() {
	s.transcript = &transcript{decoder: s.charset.NewDecoder()}
	s.src = s.charset.NewReader(io.TeeReader(s.unread(), &s.transcript.raw))
}

// misread reports whether the character set that was named lacked some of the bytes that became text.
func (s *source) misread(text []byte) bool {
	return s.transcript != nil && bytes.ContainsRune(text, utf8.RuneError)
}

func (s *source) errMisread() error {
	return hint.With(errors.New("the record is not "+s.charset.Name), "name the character set of the input with {encoding}")
}

// unread gives up what is pending, and returns a reader of that and the rest.
func (s *source) unread() io.Reader {
	pending, rest := s.pending, s.src
	if s.err != nil {
		rest = endedReader{s.err}
	}
	s.pending, s.err = nil, nil
	return io.MultiReader(bytes.NewReader(pending), rest)
}

// transcript tells how far into a file its decoded text has got, by decoding it a second time.
type transcript struct {
	decoder transform.Transformer
	// raw has been decoded and not passed. owed counts the bytes that were passed of its first character.
	raw     bytes.Buffer
	owed    int
	scratch []byte
}

// pass returns how many bytes of the file the next n bytes of text came from.
func (t *transcript) pass(n int) int64 {
	t.scratch = slices.Grow(t.scratch, t.owed+n)
	made, used, _ := t.decoder.Transform(t.scratch[:t.owed+n], t.raw.Bytes(), true) // it stops where there is no more room
	t.owed += n - made
	return int64(len(t.raw.Next(used)))
}

type endedReader struct{ err error }

func (r endedReader) Read([]byte) (int, error) { return 0, r.err }
