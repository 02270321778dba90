package secret

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// maxFile is far above any trust store, and stops a wrong path from filling memory.
const maxFile = 16 << 20

// ReadFile reads a file that a setting names. Its error leaves out a path that
// looks like the secret itself, pasted where its file was meant to go.
func ReadFile(path string) ([]byte, error) {
	data, err := readBounded(path)
	if err == nil {
		return data, nil
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if len(path) > 200 || strings.ContainsAny(path, "\n=") || strings.Contains(path, "-----") {
		path = "the file"
	}
	return nil, fmt.Errorf("cannot read %s: %w", path, err)
}

func readBounded(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if len(data) > maxFile {
		return nil, errors.New("it is too large")
	}
	return data, err
}

// FromFile reads a file that holds one secret, less its line ending. Its error
// never holds the path, which is too easily the secret itself.
func FromFile(path string) (Text, error) {
	data, err := ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the file: %w", errors.Unwrap(err))
	}
	text := strings.TrimRight(Decode(data), "\r\n")
	if text == "" {
		return "", errors.New("the file is empty")
	}
	return Text(text), nil
}

// Decode returns the text of a file as editors save it: UTF-8 or UTF-16, with
// or without a byte order mark, or else Windows-1252, which covers Java's Latin-1.
func Decode(data []byte) string {
	decoder := unicode.UTF8BOM.NewDecoder()
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")), len(data) > 1 && data[0] != 0 && data[1] == 0:
		decoder = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder()
	case bytes.HasPrefix(data, []byte("\xfe\xff")), len(data) > 1 && data[0] == 0 && data[1] != 0:
		decoder = unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder()
	case !utf8.Valid(data):
		decoder = charmap.Windows1252.NewDecoder()
	}
	text, _ := decoder.Bytes(data) // these decoders replace what they cannot read
	return string(text)
}
