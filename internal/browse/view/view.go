// Package view is the contract between the record browser's screen, which knows no broker,
// and what reads and sends records for it.
package view

import (
	"context"
	"io"
	"time"

	"ksteady/internal/event"
	"ksteady/internal/record"
	"ksteady/internal/topology"
)

// Store is a cluster or an archive.
type Store interface {
	// Name says which, in full.
	Name() string
	Topics(context.Context) ([]*topology.Topic, error)
	// Open returns an empty window on the records that a search matches, which is all where
	// that is empty. It asks nothing of the store, so its error is that of the search.
	Open(topic, search string) (Window, error)
	// Draft returns a record as text to edit, or says why it cannot be sent again.
	Draft(*record.Record) ([]byte, error)
	// Editor returns the user's editor, for a draft.
	Editor(ctx context.Context, draft []byte) Editor
	// Revise returns the record that an edited draft stands for, with its bytes.
	Revise(ctx context.Context, original *record.Record, draft []byte) (record.Record, error)
	// Send writes a record to its own partition, and returns its offset.
	Send(context.Context, record.Record) (int64, error)
}

// Editor takes over the terminal while it runs, and then has the text as the user left it.
type Editor interface {
	SetStdin(io.Reader)
	SetStdout(io.Writer)
	SetStderr(io.Writer)
	Run() error
	Text() []byte
}

// Window holds some neighbouring records of a topic. It starts at the end. Its methods may be
// called at any time, and those that read take turns. One that is cancelled keeps what it has found.
type Window interface {
	State() State
	// Command is a command line that prints the matches.
	Command() string
	// Seek moves a window that has not read yet.
	Seek(context.Context, Target) error
	// Older and Newer add a page of records, and may drop as many from the other end.
	Older(context.Context) error
	Newer(context.Context) error
	// Follow adds records as they are written.
	Follow(context.Context) error
	// Whole returns a row that is not clipped.
	Whole(context.Context, Row) (Row, error)
	// Save writes a new file of envelopes: with all, of every match, and otherwise of those in the window.
	Save(ctx context.Context, path string, all bool) (Tally, error)
}

// Target is the first record of a partition from an offset on, or with a Time the first of all from then on.
type Target struct {
	Place
	Time time.Time
}

// Place is where a record is in its topic. The Offset of a Target that is a time is -1.
type Place struct {
	Partition int32
	Offset    int64
}

// Row is a record as it is shown: decoded, where that is possible.
type Row struct {
	record.Record
	// Clipped is true where it has only the start of its key and value, and no headers.
	Clipped bool
	// Undecoded says why a part that has a schema or a type is raw.
	Undecoded error
}

// Place returns where the row is.
func (r *Row) Place() Place { return Place{r.Partition, r.Offset} }

// Tally is the account of a search.
type Tally struct {
	// Searched of Total offsets have been looked at.
	Searched, Total int64
	// Untested counts the records of which it is not known whether they match, and Why is the reason for one.
	Matches, Untested int64
	Why               error
	Missing           []event.Gap
}

// State is a window at one time.
type State struct {
	// Rows are in the order of time, as far as the order of each partition allows.
	Rows []Row
	// AtStart and AtEnd are true where no record comes before or after them.
	AtStart, AtEnd bool
	Tally
	// Saving is how far a Save has come.
	Saving Tally
	// Advice, where set, may explain why a search has found little.
	Advice error
}
