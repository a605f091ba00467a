// Package fault gives an error a kind, so that a capability can say what went wrong
// without knowing HTTP, and the API can pick a status without knowing the capability.
// The message is shown to the user: it names the field and the cause.
package fault

import (
	"errors"
	"fmt"
	"time"
)

// Kind says whose move it is after an error.
type Kind int

// The kinds. An error without one is Internal.
const (
	Internal      Kind = iota
	Invalid            // the request is wrong
	Unauthorized       // no key, or a bad one
	Forbidden          // the key may not do this
	NotFound           // no such record
	Conflict           // the record's state does not allow it
	TooLarge           // the request is past a size limit
	Unsupported        // the body is in a format that the route does not read
	Unanswerable       // a good request that cannot be answered as asked
	RateLimited        // the caller should slow down
	Unavailable        // the service cannot answer now
	OutOfCapacity      // a storage limit is reached
)

// Error is an error with a kind.
type Error struct {
	Kind Kind
	Err  error
	// RetryAfter, if set, is when it is worth trying again.
	RetryAfter time.Duration
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// New formats an error of the given kind, as fmt.Errorf does.
func New(kind Kind, format string, args ...any) error {
	return &Error{Kind: kind, Err: fmt.Errorf(format, args...)}
}

// KindOf returns the kind of the outermost Error in err's chain.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Internal
}
