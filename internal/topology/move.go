package topology

// Move is a change of a group's commit in one partition, where -1 stands for no commit.
type Move struct {
	TopicPartition
	From, To int64
	// TopicID says which topic of that name the offsets are of.
	TopicID TopicID
}
