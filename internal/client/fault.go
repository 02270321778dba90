package client

import (
	"cmp"
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"ksteady/internal/hint"
	"ksteady/internal/metadata"
)

// class says what a broker's error code means for us.
type class uint8

const (
	// passing faults are retried until the retry timeout. The rest are
	// permanent.
	passing class = 1 << iota
	// refresh marks a sign that the snapshot is out of date.
	refresh
	// doubtful marks a refusal that can come after the records were appended.
	doubtful
)

type fault struct {
	class class
	text  string
	hint  string
}

// faults classifies error codes. A code that is not listed is passing where
// the protocol calls it retriable, and is always doubtful.
var faults = map[*kerr.Error]fault{
	kerr.LeaderNotAvailable:      {class: passing | refresh, text: "no leader"},
	kerr.NotLeaderForPartition:   {class: passing | refresh | doubtful, text: "the broker named as leader says that it is not"},
	kerr.FencedLeaderEpoch:       {class: passing | refresh, text: "the leader has changed"},
	kerr.UnknownLeaderEpoch:      {class: passing | refresh, text: "the new leader is not ready"},
	kerr.OffsetNotAvailable:      {class: passing, text: "the new leader is not ready"},
	kerr.UnknownTopicOrPartition: {class: passing | refresh, text: "the leader does not know the partition"},
	kerr.UnknownTopicID:          {class: passing | refresh, text: "the leader does not know the topic"},
	kerr.InconsistentTopicID:     {class: passing | refresh, text: "the leader holds another topic of this name"},
	kerr.ReplicaNotAvailable:     {class: passing | refresh, text: "the replica is offline"},
	kerr.BrokerNotAvailable:      {class: passing | refresh, text: "the broker is not available"},
	kerr.KafkaStorageError:       {class: passing | refresh | doubtful, text: "the leader's disk has failed"},
	kerr.RequestTimedOut:         {class: passing | doubtful, text: "the leader timed out waiting for its replicas"},

	kerr.NotEnoughReplicas:            {class: passing | refresh, text: "too few in-sync replicas"},
	kerr.NotEnoughReplicasAfterAppend: {class: passing | refresh | doubtful, text: "too few in-sync replicas"},

	kerr.CoordinatorNotAvailable:   {class: passing, text: "no coordinator"},
	kerr.NotCoordinator:            {class: passing, text: "the coordinator is moving"},
	kerr.CoordinatorLoadInProgress: {class: passing, text: "the coordinator is loading"},
	kerr.RebalanceInProgress:       {class: passing, text: "the group is rebalancing"},
	kerr.UnknownMemberID:           {class: passing, text: "the group has dropped this member"},
	kerr.IllegalGeneration:         {class: passing, text: "the group has moved on without this member"},
	kerr.FencedMemberEpoch:         {class: passing, text: "the group has moved on without this member"},
	kerr.StaleMemberEpoch:          {class: passing, text: "the group is rebalancing"},
	kerr.UnreleasedInstanceID:      {class: passing, text: "another member still holds this instance ID"},

	kerr.MessageTooLarge:    {text: "larger than the topic allows", hint: "raise the topic's max.message.bytes, or give its limit with -X max.request.size=BYTES"},
	kerr.RecordListTooLarge: {text: "larger than the topic's segments", hint: "raise the topic's segment.bytes, or lower -X max.request.size"},
	kerr.CorruptMessage:     {text: "the broker found the batch corrupt"},
	kerr.InvalidRecord:      {text: "the broker found a record in the batch invalid", hint: "a compacted topic needs a key on every record"},
	kerr.InvalidTimestamp:   {text: "a timestamp in the batch is outside what the topic allows", hint: "--timestamp now replaces the input's timestamps"},

	kerr.UnsupportedCompressionType:  {text: "the cluster refuses this codec", hint: "choose another with -z (compression.type), or -z none"},
	kerr.UnsupportedForMessageFormat: {text: "the cluster refuses this codec or record format", hint: "try -z none (compression.type), or -X enable.idempotence=false"},

	kerr.InvalidTopicException:     {text: "not a valid topic name, or one that clients may not write to", hint: "names hold up to 249 letters, digits, dots, dashes and underscores"},
	kerr.InvalidPartitions:         {text: "the cluster refuses a default number of partitions", hint: "--create needs Kafka 2.4 or later; create the topic with kafka-topics"},
	kerr.InvalidSessionTimeout:     {text: "the cluster refuses this session timeout", hint: "keep --session-timeout within the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms"},
	kerr.InvalidTransactionTimeout: {text: "the cluster refuses this transaction timeout", hint: "keep --transaction-timeout within the brokers' transaction.max.timeout.ms"},
	kerr.InconsistentGroupProtocol: {text: "the group's other members share no balancer with this one", hint: "name theirs with --balancer"},
	kerr.FencedInstanceID:          {text: "another member has taken this instance ID", hint: "give each member its own --instance-id"},
	kerr.ProducerFenced:            {class: doubtful, text: "the transaction timed out, or another producer took its ID", hint: "raise --transaction-timeout"},

	kerr.SaslAuthenticationFailed: {class: doubtful, text: "the broker refuses the credentials", hint: "they may have expired or been revoked: check --user and --password-file (sasl.jaas.config), or the token"},
	kerr.UnsupportedSaslMechanism: {class: doubtful, text: "the listener does not offer this SASL mechanism", hint: "name one that it offers with --sasl (sasl.mechanism)"},
	kerr.IllegalSaslState:         {class: doubtful, text: "the listener does not expect SASL", hint: "name a SASL listener with " + brokersSetting + ", or drop --sasl and --user (security.protocol=SSL or PLAINTEXT)"},

	kerr.TopicAuthorizationFailed:           {text: "not authorized for the topic", hint: "on the topic, produce needs the WRITE ACL, consume READ, --create CREATE, and watch-metadata DESCRIBE"},
	kerr.GroupAuthorizationFailed:           {text: "not authorized for the group", hint: "on the group, consume needs the READ ACL, and watch-metadata DESCRIBE"},
	kerr.TransactionalIDAuthorizationFailed: {text: "not authorized for the transactional ID", hint: "grant the WRITE ACL on the transactional IDs prefixed ksteady-, or name yours with -X transactional.id=ID"},
	kerr.ClusterAuthorizationFailed:         {text: "not authorized on the cluster", hint: "an idempotent producer needs WRITE on a topic, or before Kafka 2.8 IDEMPOTENT_WRITE on the cluster"},
}

func faultOf(code *kerr.Error) fault {
	if f, ok := faults[code]; ok {
		return f
	}
	f := fault{class: doubtful, text: strings.ToLower(strings.TrimSuffix(code.Description, "."))}
	if code.Retriable {
		f.class |= passing
	}
	return f
}

// classOf classifies any error. One that is no broker's code and has not been
// diagnosed is a transport fault: it passes, and we cannot know what arrived.
func classOf(err error) class {
	if look, ok := errors.AsType[*metadata.LookError](err); ok {
		// One address that turns us away is enough where none lets us in.
		for _, a := range look.Attempts {
			if _, other := errors.AsType[*metadata.OtherClusterError](a.Err); other || permanent(a.Err) {
				return 0
			}
		}
		return passing
	}
	if judged, ok := errors.AsType[selfJudged](err); ok && judged.Permanent() {
		return 0
	}
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		return faultOf(code).class
	}
	if d, ok := errors.AsType[*diagnosis](err); ok && d.permanent {
		return 0
	}
	return passing | refresh | doubtful
}

func permanent(err error) bool { return classOf(err)&passing == 0 }

// explain puts an error into a user's words, with the fix where there is one.
func explain(err error) error {
	if own, ok := errors.AsType[*mechanismError](err); ok && hint.Of(err) == "" {
		return own.diagnosis()
	}
	code, ok := errors.AsType[*kerr.Error](err)
	if _, done := errors.AsType[*diagnosis](err); done || !ok {
		return plainly(err)
	}
	f := faultOf(code)
	explained := &diagnosis{text: f.text + " (" + code.Message + ")", cause: err}
	if fix := cmp.Or(hint.Of(err), f.hint); fix != "" {
		return hint.With(explained, "%s", fix)
	}
	return explained
}
