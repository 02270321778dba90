package event

// Cause says why an event happened, for a program. The names are part of the
// JSON streams.
type Cause string

// Why something is held up. Event.Err has the details.
const (
	// Unreachable is a connection that failed, or could not be made.
	Unreachable Cause = "unreachable"
	// NoAnswer is a connection that stays open, and carries no answer.
	NoAnswer Cause = "no_answer"
	// Refused is an error code from a broker, or a login that was turned down.
	Refused        Cause = "refused"
	NoLeader       Cause = "no_leader"
	NoTopic        Cause = "no_topic"
	TooFewReplicas Cause = "too_few_replicas"
	// ReplicaDown is a leader that waits for a follower which has failed.
	ReplicaDown Cause = "replica_down"
	// NoPosition is a partition whose first offset to read is not known yet.
	NoPosition Cause = "no_position"
	// NoCoordinator is a group whose coordinator has not admitted the member.
	NoCoordinator Cause = "no_coordinator"
	// Unassigned is a partition that a stable group has given to no member.
	Unassigned Cause = "unassigned"
	// HeldByTransaction is a partition whose next records wait behind an open transaction.
	HeldByTransaction Cause = "held_by_transaction"
	// ProducerStateLost is a leader that lacks records which were acknowledged.
	ProducerStateLost Cause = "producer_state_lost"
	// Service is a fault of something other than the cluster, such as a registry.
	Service Cause = "service"
)

// Why reading goes on somewhere else than it should have, or a Gap is missing.
const (
	// OutOfRange is an offset outside the log.
	OutOfRange Cause = "out_of_range"
	// LogDiverged is a new leader that lacks records which were already read.
	LogDiverged Cause = "log_diverged"
	// LogShrank is a log that ends before the end that was fixed for the read.
	LogShrank Cause = "log_shrank"
	// Recreated and Deleted are topics that went while they were being read.
	Recreated Cause = "topic_recreated"
	Deleted   Cause = "topic_deleted"
	// Compacted offsets may have held a tombstone that a job has yet to read.
	Compacted Cause = "compacted"
	// Late is a record of a time range that lies behind a later one, where the read has to stop.
	Late Cause = "late"
	// DeliveryLimit is a record that was handed back to a share group after its last delivery.
	DeliveryLimit Cause = "delivery_limit"
	// Damaged is a file of an archive that is missing, or is not as it was written.
	Damaged Cause = "damaged"
	// NotSaved offsets were gone before a backup could save them.
	NotSaved Cause = "not_saved"
	// Pruned offsets were in an archive, until a backup dropped them for their age.
	Pruned Cause = "pruned"
	// ShardBehind is a partition that an archive lacks, since its shard of the backup has yet to save it.
	ShardBehind Cause = "shard_behind"
	// Rotated is a followed file whose lines were gone before they could be read.
	Rotated Cause = "rotated"
)

// Why records may repeat after a partition was revoked.
const (
	CommitFailed Cause = "commit_failed"
	MemberLost   Cause = "member_lost"
)

// Why a job resumes. Neither applies where its last run finished, or was stopped.
const (
	Unfinished Cause = "unfinished"
	// TransactionLost is a transaction that failed, as when it times out in an outage.
	TransactionLost Cause = "transaction_lost"
)

// What a warning is about.
const (
	NotSubscribed     Cause = "not_subscribed"
	SlowJoin          Cause = "slow_join"
	AckFailed         Cause = "ack_failed"
	TransactionOpen   Cause = "transaction_open"
	NoGroup           Cause = "no_group"
	ClusterRestored   Cause = "cluster_restored"
	SettingRefused    Cause = "setting_refused"
	InexactCommit     Cause = "inexact_commit"
	ProbeStopped      Cause = "probe_stopped"
	LastRefreshFailed Cause = "last_refresh_failed"
	CommandSlow       Cause = "command_slow"
	LockHeld          Cause = "lock_held"
	LockKept          Cause = "lock_kept"
	CommandOrphaned   Cause = "command_orphaned"
	RollAbandoned     Cause = "roll_abandoned"
	RackSplit         Cause = "rack_split"
)

// Quota is a limit that brokers put on a client, by its name in Kafka.
type Quota string

// A broker's answer does not tell these from request_percentage, which is rarer.
const (
	ProducerByteRate Quota = "producer_byte_rate"
	ConsumerByteRate Quota = "consumer_byte_rate"
)
