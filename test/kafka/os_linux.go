package kafka

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// dieWithParent asks for SIGKILL, the one signal that also ends a frozen process. The child gets
// its own process group so that a terminal's job control neither stops nor thaws it.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// awaitSuspended returns once every thread of a child has acted on SIGSTOP.
func awaitSuspended(p *os.Process) error {
	for {
		err := unix.Waitid(unix.P_PID, p.Pid, new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func ephemeralPorts() portRange {
	var r portRange
	text, err := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	if err != nil {
		return usualEphemeralPorts
	}
	if _, err := fmt.Sscan(string(text), &r.first, &r.last); err != nil {
		return usualEphemeralPorts
	}
	return r
}
