package cmd

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in a release build.
var release string

// version is the release, or else what Go recorded of the source: a tag, or a
// pseudo-version that holds the commit and says if the checkout was dirty.
func version() string {
	recorded := ""
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		recorded = info.Main.Version
	}
	return cmp.Or(release, recorded, "devel")
}
