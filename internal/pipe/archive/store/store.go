// Package store keeps named files that never change, in a folder or on S3. It knows nothing of what they hold.
package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"ksteady/internal/client"
	"ksteady/internal/hint"
)

// Store is safe for concurrent use. A name is a relative path with slashes, and one that
// would lead outside the store is an error.
type Store interface {
	// Put makes a file appear whole, and returns once it is durable. Where the name is
	// taken by other content, the error is fs.ErrExist.
	Put(ctx context.Context, name string, data []byte) error
	// Get returns a file, or fs.ErrNotExist.
	Get(ctx context.Context, name string) ([]byte, error)
	// List visits the files below a folder, or with "." all. Those of one folder come together.
	List(ctx context.Context, folder string, visit func(name string) error) error
	// Delete removes a file, if it is there.
	Delete(ctx context.Context, name string) error
	// String is the location, for a message.
	String() string
}

// Open returns the store at a location, which is a folder or an s3:// URL. It changes nothing there.
func Open(ctx context.Context, location string, retry Retry) (Store, error) {
	b, err := parse(location)
	if b == nil {
		return folder(location), err
	}
	return b, b.connect(ctx, retry)
}

// Check refuses a location that is malformed.
func Check(location string) error {
	_, err := parse(location)
	return err
}

// parse returns no bucket for a folder. A URL that has lost a slash is not taken for one.
func parse(location string) (*bucket, error) {
	if !strings.Contains(location, "://") && !strings.HasPrefix(location, "s3:") {
		return nil, nil
	}
	b := new(bucket)
	rest, isS3 := strings.CutPrefix(location, "s3://")
	b.name, b.prefix, _ = strings.Cut(strings.TrimRight(rest, "/"), "/")
	if !isS3 || b.name == "" || strings.ContainsAny(b.name, ":@") || b.prefix == "." || b.prefix != "" && !fs.ValidPath(b.prefix) {
		return nil, hint.With(errors.New("the archive is neither a folder nor an S3 bucket with a path"), "write a folder, or s3://BUCKET/PREFIX; AWS_ENDPOINT_URL names a server other than Amazon's")
	}
	return b, nil
}

// Retry says how long to go on trying a service, where there may be no cluster to do that.
type Retry struct {
	// Timeout is for ever where it is zero.
	Timeout time.Duration
	// Warn is told once of a fault that has lasted a while.
	Warn func(error)
}

// Do calls try until it succeeds, its error is not retriable, or the time is up. What completes "cannot ...".
func (r Retry) Do(ctx context.Context, what string, retriable func(error) bool, try func(context.Context) error) error {
	var since time.Time
	for failures, told := 1, false; ; failures++ {
		err := try(ctx)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case failures == 1:
			since = time.Now()
		}
		switch lasted := time.Since(since); {
		case !retriable(err):
			return fmt.Errorf("cannot %s: %w", what, err)
		case r.Timeout > 0 && lasted >= r.Timeout:
			return hint.With(fmt.Errorf("cannot %s for %s: %w", what, r.Timeout, err), "{retry-timeout} sets how long to try")
		case lasted > client.StallAfter && !told:
			told = true
			r.Warn(fmt.Errorf("cannot %s, and trying again: %w", what, err))
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(client.Backoff(failures + 3)):
		}
	}
}
