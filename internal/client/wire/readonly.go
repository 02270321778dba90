package wire

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// onlyReads reports whether a request leaves records, topics, commits and settings as they
// are. It lists what is allowed, so that a request which nobody thought of is refused.
func onlyReads(key kmsg.Key) bool {
	switch key {
	case kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.SASLAuthenticate, kmsg.Metadata, kmsg.FindCoordinator,
		kmsg.Fetch, kmsg.OffsetFetch, kmsg.OffsetForLeaderEpoch:
		return true
	}
	name := key.Name()
	return strings.HasPrefix(name, "List") || strings.Contains(name, "Describe")
}
