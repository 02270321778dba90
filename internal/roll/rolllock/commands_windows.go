package rolllock

import "os"

// Hold returns no file, since a command cannot inherit a lock on Windows.
func (Commands) Hold() (*os.File, error) { return nil, nil }

// State is never known on Windows.
func (Commands) State() (_ CommandState, groups []int32) { return Unknown, nil }
