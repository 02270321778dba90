//go:build !linux

package kafka

import (
	"os"
	"syscall"
)

// dieWithParent has nothing to ask for: only Close ends the children here. They stay in the
// parent's process group, where Ctrl-C reaches them.
func dieWithParent() *syscall.SysProcAttr { return nil }

func awaitSuspended(*os.Process) error { return nil }

func ephemeralPorts() portRange { return usualEphemeralPorts }
