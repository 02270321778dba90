package kafka

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"slices"
)

const (
	// DefaultVersion is the release of Apache Kafka that runs unless another is asked for.
	DefaultVersion = "4.3.2"

	// OldestVersion is the oldest release that the launcher is known to run. Its tools bear other
	// names than those of 4.x, so Tool does not work there.
	OldestVersion = "3.3.2"

	// VersionEnv names the environment variable that replaces DefaultVersion.
	VersionEnv = "KSTEADY_KAFKA_VERSION"

	defaultBrokers = 3
)

// Versions are the releases that ksteady is tested on, oldest first.
var Versions = []string{OldestVersion, "3.7.2", DefaultVersion, "4.4.0"}

// AtLeast reports whether version is the release least, or a later one. Any is at least "".
func AtLeast(version, least string) bool {
	var have, want [2]int
	_, _ = fmt.Sscanf(version, "%d.%d", &have[0], &have[1])
	_, _ = fmt.Sscanf(least, "%d.%d", &want[0], &want[1])
	return slices.Compare(have[:], want[:]) >= 0
}

// A version becomes part of a path and of a POM, so it may hold neither separators nor markup.
var versionPattern = regexp.MustCompile(`^[0-9][0-9A-Za-z.-]*$`)

// Options describes a cluster. The zero value is three plaintext brokers on free ports.
type Options struct {
	// Brokers is the size of the cluster. IDs count from 1, racks cycle through "a", "b" and "c",
	// and without Controllers the first three brokers are also the controllers.
	Brokers int

	// Controllers is how many controller-only nodes make up the quorum. Their IDs follow the
	// brokers', and the faults take them too.
	Controllers int

	// Version is a release on Maven Central, from OldestVersion on. It takes precedence over VersionEnv.
	Version string

	// Ports holds the plaintext port of each broker, in order of ID. Keep them outside the
	// system's ephemeral range, or a client may take one while its broker is down.
	Ports []int

	// Properties are set on every broker, and replace the launcher's own.
	Properties map[string]string

	// CloudPolicy has topics created only by rules like Confluent Cloud's: see plugins/CloudPolicy.java.
	CloudPolicy bool

	// Tiered turns tiered storage on, from Kafka 3.6, with a folder as the remote store. See SetStore.
	Tiered bool

	// Listeners are opened on every broker beside the plaintext one, each on a free port.
	// Their key stores and mechanisms go in Properties.
	Listeners []Listener

	// FormatArgs are added to `kafka-storage format`, for example --add-scram.
	FormatArgs []string

	// JVMFlags follow the launcher's own flags for a broker, and so replace them. Those favour a
	// quick start: a benchmark wants -XX:TieredStopAtLevel=4 and a larger -Xmx.
	JVMFlags []string
}

// Listener is a named endpoint of a broker.
type Listener struct {
	Name     string
	Protocol Protocol
	// ByName advertises localhost in place of 127.0.0.1, as Kerberos needs.
	ByName bool
	// Hidden advertises HiddenHost in place of 127.0.0.1, so that only a forward or a proxy reaches it.
	Hidden bool
}

// HiddenHost is the name that a broker advertises for its Hidden listeners. No DNS has it.
func HiddenHost(id int32) string { return fmt.Sprintf("kafka-%d.test", id) }

// Protocol is the security protocol of a Listener.
type Protocol string

// Kafka's security protocols.
const (
	Plaintext     Protocol = "PLAINTEXT"
	SSL           Protocol = "SSL"
	SASLPlaintext Protocol = "SASL_PLAINTEXT"
	SASLSSL       Protocol = "SASL_SSL"
)

// resolve fills in the defaults and refuses what no cluster could start with.
func (o Options) resolve() (Options, error) {
	o.Brokers = cmp.Or(o.Brokers, defaultBrokers)
	o.Version = cmp.Or(o.Version, os.Getenv(VersionEnv), DefaultVersion)
	switch {
	case o.Brokers < 1:
		return o, fmt.Errorf("a cluster cannot have %d brokers", o.Brokers)
	case o.Controllers < 0:
		return o, fmt.Errorf("a cluster cannot have %d controllers", o.Controllers)
	case len(o.Ports) > 0 && len(o.Ports) != o.Brokers:
		return o, fmt.Errorf("%d ports given for %d brokers", len(o.Ports), o.Brokers)
	case !versionPattern.MatchString(o.Version):
		return o, fmt.Errorf("%q is not a Kafka version such as %s", o.Version, DefaultVersion)
	}
	return o, nil
}
