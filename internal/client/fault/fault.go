package fault

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"ksteady/internal/event"
	"ksteady/internal/hint"
	"ksteady/internal/metadata"
)

// Error is a fault in plain words. The original stays reachable.
type Error struct {
	Text string
	// Cause may be left out where Err tells it.
	Cause     event.Cause
	Permanent bool
	Err       error
}

func (e *Error) Error() string { return e.Text }
func (e *Error) Unwrap() error { return e.Err }

// New returns a retriable fault.
func New(cause event.Cause, format string, args ...any) error {
	return &Error{Text: fmt.Sprintf(format, args...), Cause: cause}
}

// Misconfigured returns a permanent fault with its fix.
func Misconfigured(err error, text, fix string) error {
	return hint.With(&Error{Text: text, Cause: event.Refused, Permanent: true, Err: err}, "%s", fix)
}

// OfRead returns the fault that an error code stands for where a log was read. A broker has no
// code for a failure of tiered storage, and a read is always safe to repeat.
func OfRead(code error) error {
	if errors.Is(code, kerr.UnknownServerError) {
		return New(event.Refused, "the broker cannot read the log, as when its remote storage fails (%s)", kerr.UnknownServerError.Message)
	}
	return code
}

// ErrReadOnly is behind every refusal to change a cluster that its settings protect.
var ErrReadOnly = errors.New("ksteady.read.only is set")

// ReadOnly returns such a refusal. What completes "cannot ...".
func ReadOnly(what string) error {
	return Misconfigured(ErrReadOnly, fmt.Sprintf("cannot %s: %v for this cluster", what, ErrReadOnly),
		"if this is the cluster that you mean to change, use a profile without it, or add {property} ksteady.read.only=false")
}

// Classified is an error that knows whether retrying can cure it, as those of
// the SASL mechanisms do.
type Classified interface {
	error
	Permanent() bool
}

// classOf classifies any error. One that is no broker's code and has not been
// diagnosed is a transport fault: it is retriable, and we cannot know what arrived.
func classOf(err error) class {
	if refresh, ok := errors.AsType[*metadata.RefreshError](err); ok {
		// One address that turns us away is enough where none lets us in.
		for _, a := range refresh.Attempts {
			if _, other := errors.AsType[*metadata.OtherClusterError](a.Err); other || Permanent(a.Err) {
				return 0
			}
		}
		return retriable
	}
	if classified, ok := errors.AsType[Classified](err); ok && classified.Permanent() {
		return 0
	}
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		return lookup(code).class
	}
	if e, ok := errors.AsType[*Error](err); ok && e.Permanent {
		return 0
	}
	return retriable | staleMetadata | maybeWritten
}

// Permanent reports whether retrying cannot cure err.
func Permanent(err error) bool { return classOf(err)&retriable == 0 }

// StaleMetadata reports whether err is a sign that the snapshot is out of date.
func StaleMetadata(err error) bool { return classOf(err)&staleMetadata != 0 }

// MaybeWritten reports whether records that met err may be in the log.
func MaybeWritten(err error) bool { return classOf(err)&maybeWritten != 0 }

// CauseOf returns the kind of fault that err is, for an event.
func CauseOf(err error) event.Cause {
	if e, ok := errors.AsType[*Error](err); ok && e.Cause != "" {
		return e.Cause
	}
	code, coded := errors.AsType[*kerr.Error](err)
	_, login := errors.AsType[Classified](err)
	switch {
	case code == kerr.NotEnoughReplicas, code == kerr.NotEnoughReplicasAfterAppend:
		return event.TooFewReplicas
	case code == kerr.LeaderNotAvailable:
		return event.NoLeader
	case coded, login:
		return event.Refused
	case errors.Is(err, metadata.ErrNoAnswer):
		return event.NoAnswer
	}
	return event.Unreachable
}

// Explain puts an error into a user's words, with the fix where there is one.
func Explain(err error) error {
	if login, ok := errors.AsType[*LoginError](err); ok && hint.Of(err) == "" {
		return login.explain()
	}
	code, ok := errors.AsType[*kerr.Error](err)
	if _, done := errors.AsType[*Error](err); done || !ok {
		return Transport(err)
	}
	explained := &Error{Text: Text(code) + " (" + code.Message + ")", Err: err}
	if fix := cmp.Or(hint.Of(err), Hint(code)); fix != "" {
		return hint.With(explained, "%s", fix)
	}
	return explained
}
