//go:build unix

package rolllock

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// Hold returns the file, locked until every copy of it is closed.
func (c Commands) Hold() (*os.File, error) {
	f, err := os.OpenFile(string(c), os.O_RDWR|os.O_APPEND|os.O_CREATE|syscall.O_NOFOLLOW, 0o644) // a cleaner may have taken it
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// State also returns the process groups of the commands that are running.
func (c Commands) State() (_ CommandState, groups []int32) {
	f, err := os.Open(string(c))
	if err != nil {
		return Unknown, nil
	}
	defer f.Close()
	switch err := syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB); {
	case err == nil:
		return Ended, nil
	case !errors.Is(err, syscall.EWOULDBLOCK):
		return Unknown, nil
	}
	for {
		var pid int32
		if _, err := fmt.Fscan(f, &pid); err != nil {
			return Running, groups
		}
		if pid > 0 && !errors.Is(syscall.Kill(int(pid), 0), syscall.ESRCH) {
			groups = append(groups, pid)
		}
	}
}
