//go:build !linux

package logfile

import (
	"os"
	"time"
)

func lifeOf(*os.File) (born, deleted time.Time) { return born, deleted }

// hasWriter cannot tell here.
func hasWriter(*os.File) bool { return false }
