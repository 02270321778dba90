package metadata

// Group is a consumer group as its coordinator describes it.
type Group struct {
	Name    string   `json:"name"`
	State   string   `json:"state"`
	Members []Member `json:"members"`
}

// Member is one member of a group.
type Member struct {
	ID         string           `json:"id"`
	Client     string           `json:"client"`
	Host       string           `json:"host"`
	Partitions []TopicPartition `json:"partitions"`
}
