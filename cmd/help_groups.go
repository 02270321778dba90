package cmd

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const (
	groupAnnotation = "group"
	commonGroup     = "Common flags"
	connectingGroup = "Connecting"
	messagesGroup   = "Messages"
)

// commonFlags has the flags that a command's --help explains. One that is not
// listed has so few that all are common.
var commonFlags = map[string]string{
	"produce":        "key-delimiter key header json csv create compression job dry-run",
	"consume":        "offset since until exit partition count tail group format json pretty",
	"watch-metadata": "once regex until stable-for timeout json group",
	"copy":           "regex to-brokers to-profile since exit groups verify job create dry-run",
	"backup":         "regex follow interval keep verify registry",
	"restore":        "regex as until groups all-groups verify dry-run",
	"stats":          "by top json regex since until",
	"browse":         "find key since until registry archive",
	"roll":           "restart stop start dry-run resume by-rack timeout",
}

// purposes has the other groups, in the order of the help. COMMAND:FLAG is for a
// command in which a name means something else, and outranks the name alone.
var purposes = []struct{ title, flags string }{
	{"What to read", "regex exclude offset since until exit partition count from-beginning tail latest follow read-uncommitted archive generation"},
	{"Input", "produce:json produce:delimiter produce:length-prefixed produce:follow whole encoding"},
	{"CSV", "produce:separator header-line decimal date-order time-zone"},
	{"Filters", "key header grep find where browse:jq"},
	{"Processing", "jq exec batch dead-letter max-failures"},
	{"Output", "json plain key-delimiter delimiter length-prefixed fields csv separator sort append-to"},
	{"Groups", "group group-protocol balancer instance-id session-timeout no-commit share-group groups all-groups translate"},
	{"Target cluster", "to-config to-property to-connect-to to-proxy to-registry"},
	{"Writing", "produce:partition key-field tombstones topic-from-input to-origin append keep-partition repartition partitioner timestamp compression"},
	{"New topics", "create partitions replicas topic-config"},
	{"Delivery", "acks transaction transaction-timeout job job-topic fail-fast receipts failed flush-timeout"},
	{"Schemas and types", "registry decode on-decode-error key-type value-type value-schema key-schema value-message key-message schema-import register"},
	{"Safety", "waive on-out-of-range stable-for max-lag roll:group no-elect lock-timeout"},
	{"Limits and speed", "timeout idle-timeout rate shard rack max-batch-size"},
	{"Monitoring", "summary interval probe on-change metrics metrics-per-partition replay report"},
	{messagesGroup, "events color quiet verbose"},
	{connectingGroup, "brokers config profile property tls tls-ca tls-cert tls-key tls-server-name tls-insecure sasl user password-file " +
		"proxy connect-to retry-timeout wait-for-cluster metadata-max-age metadata-max-idle"},
}

// groupFlags annotates each flag that the command defines with the title of its group.
func groupFlags(cmd *cobra.Command) {
	titles := make(map[string]string)
	for _, purpose := range purposes {
		for name := range strings.FieldsSeq(purpose.flags) {
			titles[name] = purpose.title
		}
	}
	common, many := commonFlags[cmd.Name()]
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		title := cmp.Or(titles[cmd.Name()+":"+f.Name], titles[f.Name])
		if !many && cmd.HasParent() || slices.Contains(strings.Fields(common), f.Name) {
			title = commonGroup
		}
		if f.Annotations == nil {
			f.Annotations = make(map[string][]string)
		}
		f.Annotations[groupAnnotation] = []string{title}
	})
}

// FlagGroup is the flags of a command that serve one purpose.
type FlagGroup struct {
	Title string
	Flags *pflag.FlagSet
}

// FlagGroups returns the groups that flags are in, the common one first.
func FlagGroups(flags *pflag.FlagSet) (groups []FlagGroup) {
	add := func(title string) {
		group := FlagGroup{title, new(pflag.FlagSet)} // this one does not sort
		flags.VisitAll(func(f *pflag.Flag) {
			if !f.Hidden && slices.Contains(f.Annotations[groupAnnotation], title) {
				group.Flags.AddFlag(f)
			}
		})
		if group.Flags.HasFlags() {
			groups = append(groups, group)
		}
	}
	add(commonGroup)
	for _, purpose := range purposes {
		add(purpose.title)
	}
	return groups
}
