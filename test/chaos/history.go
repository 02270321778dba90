// Package chaos proves that ksteady loses nothing while a cluster and the network
// fail around it. Its tests drive the built binary through seeded faults and record
// a History, which Check judges.
//
//	go test ./test/chaos                                        # the sandbox
//	go test ./test/chaos -v -run TestSandbox -seed 7 -rounds 20 # another seed, longer
//	go test ./test/chaos -v -run TestKafka -tags kafka          # real Kafka
//	go test ./test/chaos -v -faults lost -lose SyncGroup        # one fault alone
//	go test ./test/chaos -v -binary FILE                        # another build
//
// The tests of jobs kill each kind of job over and over while brokers fail, and
// CheckExactlyOnce judges what an independent reader then finds.
//
//	go test ./test/chaos -v -run JobsOnKafka -tags kafka -kills 200 -timeout 30m
//	go test ./test/chaos -v -run JobsOnSandbox -jobs 'backup|restore' # some kinds alone; restore needs backup
//
// A seed fixes the faults, their order and their victims, but not the timing.
package chaos

// History is all that was seen of one topic during a run. No value is given to
// the producers twice.
type History struct {
	Producers []Producer
	// Log is the topic at the end, with each partition in order of offset.
	Log    []Record
	Groups []Group
	// Hangs names each thing that was waited for in vain.
	Hangs []string
}

// Place is where a record is in the topic.
type Place struct {
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`
}

// Record is a value in the log, or in a consumer's output.
type Record struct {
	Place
	Value string `json:"value"`
}

// Outcome is what a producer says became of a record.
type Outcome string

// The outcomes, as receipts spell them.
const (
	Delivered Outcome = "delivered"
	Failed    Outcome = "failed"
	Unknown   Outcome = "unknown"
)

// Receipt is a line of --receipts. Only a delivered record has a Place.
type Receipt struct {
	Line    int     `json:"line"`
	Outcome Outcome `json:"outcome"`
	Place
}

// Saved is a line of the failed file.
type Saved struct {
	Line    int
	Outcome Outcome
	// Values has one value, but for input that arrived after reading had
	// stopped: that is saved whole, under the number of its first line.
	Values []string
}

// Ending is how a process was meant to end.
type Ending string

// The endings. A process that is still running has none.
const (
	EndOfInput  Ending = "end of input"
	TimedOut    Ending = "retry timeout"
	Interrupted Ending = "SIGINT"
	Terminated  Ending = "SIGTERM"
	// TerminatedInFault is a SIGTERM during which brokers were out or answers
	// were lost, so that the last commit may have been impossible.
	TerminatedInFault Ending = "SIGTERM during a fault"
	Killed            Ending = "SIGKILL"
)

// Exit is how a process ended. Code is -1 where a signal killed it.
type Exit struct {
	Ending Ending
	Code   int
}

// Producer is one run of produce.
type Producer struct {
	Name string
	// Input has the value of each line that the process took from its stdin.
	Input    []string
	Receipts []Receipt
	Saved    []Saved
	Exit     Exit
}

// Member is one run of consume in a group.
type Member struct {
	Name    string
	Printed []Record
	Exit    Exit
}

// Group is a consumer group that was to read the whole topic.
type Group struct {
	Name string
	// Members and Commits are in order of time.
	Members []Member
	Commits []Commit
}

// Commit is one look at a group's committed offsets.
type Commit struct {
	Offsets map[int32]int64
	// Printed counts the records of each member that had joined. It is taken
	// after Offsets, so it includes all that was printed before the commit.
	Printed []int
}
