//go:build unix && !linux

package stream

import "os"

// unread returns how many bytes lie in a pipe.
func unread(pipe *os.File) (int, error) {
	info, err := pipe.Stat()
	if err != nil {
		return 0, err
	}
	return int(info.Size()), nil
}
