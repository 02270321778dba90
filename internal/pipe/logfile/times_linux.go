package logfile

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// lifeOf returns when a file was created, and when it lost its last name. Each is
// zero where it is not known.
func lifeOf(file *os.File) (born, deleted time.Time) {
	var stat unix.Statx_t
	if unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME|unix.STATX_CTIME|unix.STATX_NLINK, &stat) != nil {
		return born, deleted
	}
	if stat.Mask&unix.STATX_BTIME != 0 {
		born = time.Unix(stat.Btime.Sec, int64(stat.Btime.Nsec)).UTC()
	}
	if stat.Nlink == 0 {
		deleted = time.Unix(stat.Ctime.Sec, int64(stat.Ctime.Nsec))
	}
	return born, deleted
}

// hasWriter reports whether any process has the file open for writing, which is when Linux
// refuses a read lease. It is false where leases are not for us to take.
func hasWriter(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file ends it too
	}
	return errors.Is(err, unix.EAGAIN)
}
