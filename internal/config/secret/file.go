package secret

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"ksteady/internal/text"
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
	content := strings.TrimRight(text.Of(data), "\r\n")
	if content == "" {
		return "", errors.New("the file is empty")
	}
	return Text(content), nil
}
