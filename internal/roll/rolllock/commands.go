package rolllock

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"ksteady/internal/topology"
)

// Commands is the path of a file on a holder's machine that each of its commands keeps locked
// while it runs, and in which it leaves its process ID. That outlasts a kill of the holder,
// and unlike a process ID alone it is not fooled by reuse.
type Commands string

// CommandsOf returns where the holder's file is, if it ran on this machine.
func CommandsOf(h topology.Holder) Commands {
	name := sha256.Sum256([]byte(h.ID)) // the ID comes from the cluster, and must not choose the path
	return Commands(filepath.Join(os.TempDir(), fmt.Sprintf("ksteady-roll-%x", name[:12])))
}

// CommandState is what is known of a holder's commands.
type CommandState uint8

// Unknown is the state on another machine, and on Windows.
const (
	Unknown CommandState = iota
	Running
	Ended
)

// Create makes the file, which other users of the machine may read.
func (c Commands) Create() error {
	f, err := os.OpenFile(string(c), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	return f.Close()
}

// Remove deletes the file, where it is ours to delete.
func (c Commands) Remove() { _ = os.Remove(string(c)) }
