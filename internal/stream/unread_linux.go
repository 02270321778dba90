package stream

import (
	"os"

	"golang.org/x/sys/unix"
)

// unread returns how many bytes lie in a pipe.
func unread(pipe *os.File) (int, error) { return unix.IoctlGetInt(int(pipe.Fd()), unix.TIOCINQ) }
