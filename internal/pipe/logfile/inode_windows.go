package logfile

import "io/fs"

// inodeOf leaves a file to be known by its content alone.
func inodeOf(fs.FileInfo) uint64 { return 0 }
